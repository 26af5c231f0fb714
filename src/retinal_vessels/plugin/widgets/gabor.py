"""The Gabor features widget."""

import math
from collections.abc import Iterator

import numpy as np
from magicgui.widgets import CheckBox
from napari import Viewer
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QLabel

from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.features.banks import BANKS, GaborBank
from retinal_vessels.features.gabor import gabor_features, gabor_kernels, gabor_orientations
from retinal_vessels.io.results import encode_png
from retinal_vessels.methods.settings import GaborSettings
from retinal_vessels.plugin.controls import choice, column, fold, native
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layers.series import Series, series_of
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.preprocess.channels import CHANNELS, CONTRASTS, prepare_channel
from retinal_vessels.preprocess.resample import resize
from retinal_vessels.progress import Progress

_TILE = 16
_MOST_TILES = 12


class GaborWidget(Stage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.bank = choice("bank", list(BANKS), "Either paper's filters, or ours.")
        self.channel = choice("channel", list(CHANNELS), "The channel to filter.")
        self.contrast = choice("contrast", list(CONTRASTS), "How to even out its contrast first.")
        self.orientations = CheckBox(
            text="show orientations", tooltip="Also show each filter's best direction, in degrees."
        )
        self.form = SettingsForm(BANKS[self.bank.value])
        self.kernels = QLabel(toolTip="Even kernels: a row for each filter, turning to the right.")
        self.run_button = self.button(
            "Filter",
            "Show the responses as a stack, a filter a slice.",
            self.run,
            self.why_no_photograph,
        )
        self.bank.changed.connect(self._choose_bank)
        self.lay_out(
            column(self.bank, self.channel, self.contrast, labels=True),
            self.orientations,
            self.run_button,
            native(self.kernels),
            fold("Advanced", self.form),
        )
        self._choose_bank()

    def run(self) -> None:
        target, eye_id = self.link.current()
        photograph = self.session.eye(eye_id).photograph
        bank, channel, contrast = self.form.read(), self.channel.value, self.contrast.value
        steps = {"Gabor orientations": gabor_orientations} if self.orientations.value else {}
        steps["Gabor responses"] = gabor_features

        def work(progress: Progress) -> tuple[dict[str, Series], Bytes]:
            progress(0, "Finding the field of view")
            working = photograph.working(GaborSettings.diameter)
            image, stacks = prepare_channel(working, channel, contrast), {}
            for role, step in steps.items():
                progress(0.5, "Filtering")
                planes = np.moveaxis(step(image, bank), 2, 0) * working.fov
                stacks[role] = series_of(working, planes)
            return stacks, kernel_picture(bank)

        def finish(filtered: tuple[dict[str, Series], Bytes]) -> Iterator[None]:
            stacks, picture = filtered
            self._draw(picture)
            for role, stack in stacks.items():
                if target.is_open:
                    target.group.put_series(role, stack, target.plane, "filter")
                    target.group.reveal(role)
                    yield
            self.job.say(
                f"{len(bank.filters)} filters. Browse them with the slider under the image."
            )

        self.job.start(work, finish)

    def _choose_bank(self) -> None:
        self.form.load(BANKS[self.bank.value])
        self._draw(kernel_picture(BANKS[self.bank.value]))

    def _draw(self, picture: Bytes) -> None:
        pixmap = QPixmap()
        pixmap.loadFromData(encode_png(picture))
        self.kernels.setPixmap(pixmap)


def kernel_picture(bank: GaborBank) -> Bytes:
    """Return the even kernels side by side, all at one scale."""
    filters = [gabor_kernels(bank, index).real for index in range(len(bank.filters))[:_MOST_TILES]]
    size = max(kernels.shape[1] for kernels in filters)

    def tile(kernel: Floats) -> Floats:
        padded, middle = np.pad(kernel, (size - len(kernel)) // 2), slice(size // 6, -size // 6)
        small = resize(padded[middle, middle].astype(np.float32), (_TILE, _TILE))
        return small / (np.abs(small).max() + 1e-12)

    step = math.ceil(bank.orientations / _MOST_TILES)
    mosaic = np.block([[tile(kernel) for kernel in kernels[::step]] for kernels in filters])
    return (128 + 127 * mosaic).astype(np.uint8)
