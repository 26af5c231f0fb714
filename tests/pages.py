"""Layouts that hold a photograph and a name. They share no code with the training's."""

from typing import NamedTuple

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

NAME = "DOE, JANE  1961-04-12  ID 0048213"


class Page(NamedTuple):
    image: np.ndarray
    box: tuple[slice, slice]  # where the photograph is
    text: np.ndarray

    def placed(self, mask):
        whole = np.zeros(self.text.shape, bool)
        whole[self.box] = mask
        return whole


def _compose(photograph, size, corner, paper, panels, lines):
    """Lengths are in widths and heights of the photograph."""
    unit = np.array(photograph.shape[1::-1])
    page = Image.new("RGB", tuple(np.ceil(unit * size).astype(int)), paper)
    for start, stop, colour in panels:
        ImageDraw.Draw(page).rectangle((*(unit * start), *(unit * stop)), colour)
    text = Image.new("L", page.size)
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), unit.min() / 26)
    for place, ink in lines:
        for canvas, colour in ((page, ink), (text, 255)):
            ImageDraw.Draw(canvas).text(tuple(unit * place), NAME, colour, font)
    x, y = (unit * corner).astype(int)
    page.paste(Image.fromarray(photograph), (x, y))
    box = np.s_[y : y + unit[1], x : x + unit[0]]
    return Page(np.array(page), box, np.array(text) > 0)


def caption(photograph):
    return _compose(photograph, (1, 1.09), (0, 0), "white", [], [((0.02, 1.02), "black")])


def thin_caption(photograph):
    return _compose(photograph, (1, 1.05), (0, 0), "#909090", [], [((0.02, 1.002), "black")])


def banner(photograph):
    lines = [((0.1, 0.02), "white"), ((0.1, 0.08), "yellow")]
    return _compose(photograph, (1, 1.15), (0, 0.15), "#1c4587", [], lines)


def report(photograph):
    panels = [((0.1, 0.1), (0.3, 0.3), "#b03020"), ((0.1, 0.36), (1.6, 0.365), "black")]
    lines = [((0.4, 0.12), "navy"), ((0.4, 0.2), "black"), ((0.35, 1.52), "black")]
    lines += [((0.15, 1.7 + 0.07 * row), "#333333") for row in range(8)]
    return _compose(photograph, (1.7, 2.4), (0.35, 0.5), "white", panels, lines)


def dark_viewer(photograph):
    panels = [((0, 0), (2.1, 0.07), "#d8d8d8"), ((0.8, 0.12), (2.05, 1.22), "black")]
    panels += [((0.03, 0.6 + y / 8), (0.7, 0.68 + y / 8), "#414851") for y in range(5)]
    lines = [((0.6, 0.01), "black"), ((0.02, 0.15), "white"), ((0.02, 0.25), "#f0f1f2")]
    return _compose(photograph, (2.1, 1.3), (0.93, 0.17), "#262930", panels, lines)


def light_viewer(photograph):
    panels = [((0, 0), (1.9, 0.08), "#0a64ad"), ((0, 1.27), (1.9, 1.35), "#202020")]
    panels += [((1.1, 0.2), (1.87, 0.9), "white")]
    lines = [((0.02, 0.02), "white"), ((0.05, 1.17), "black"), ((1.11, 0.25), "black")]
    return _compose(photograph, (1.9, 1.35), (0.05, 0.15), "#ece9d8", panels, lines)


LAYOUTS = (caption, thin_caption, banner, report, dark_viewer, light_viewer)
