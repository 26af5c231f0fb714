"""The Gabor features widget."""

import math
from collections.abc import Callable

import numpy as np
from magicgui.widgets import CheckBox
from napari import Viewer
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QLabel

from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.io.results import encode_png
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.resample import resize
from retinal_vessels.plugin.controls.fields import Choice
from retinal_vessels.plugin.controls.forms import SettingsForm
from retinal_vessels.plugin.controls.layout import Fold, column, labelled, native, row
from retinal_vessels.plugin.layers.series import Series, series_of
from retinal_vessels.plugin.stage.features import change_features, shared_field
from retinal_vessels.plugin.stage.jobs import background, job
from retinal_vessels.plugin.stage.magic import MagicStage
from retinal_vessels.vessels.features.banks import BANKS, GaborBank
from retinal_vessels.vessels.features.choice import Features
from retinal_vessels.vessels.features.chosen import with_bright_vessels
from retinal_vessels.vessels.features.gabor import gabor_features, gabor_kernels, gabor_orientations
from retinal_vessels.vessels.settings import GaborSettings

_EDITED = "edited"
_TILE = 16
_MOST_TILES = 12


class GaborWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.channel = shared_field(self, "channel")
        self.contrast = shared_field(self, "contrast")
        self.bank = Choice(
            "bank",
            lambda _: [*BANKS, *([] if self.link.features.bank in BANKS.values() else [_EDITED])],
            "Either paper's filters, or ours. Train and FCM follow a change.",
        )
        self.show_orientations = CheckBox(
            text="show orientations", tooltip="Also show each filter's best direction, in degrees."
        )
        self._bank = self.link.features.bank  # the one that the form stands for
        self._drawn: GaborBank | None = None
        self._drawing = self.side_job(quiet=True)
        self.form = SettingsForm(self._bank)
        self.kernels = QLabel(toolTip="Even kernels: a row for each filter, turning to the right.")
        self.main_button("Filter", "Show the responses as a stack, a filter a slice.")
        self.bank.picked.connect(self._choose_bank)
        self.form.changed.connect(self._edit_bank)
        self.lay_out(
            column(self.channel, self.contrast, self.bank, labels=True),
            Fold("Edit the bank", self.form),
            column(labelled("kernels", native(self.kernels)), labels=True),
            pinned=row(self.call_button, self.show_orientations),
        )

    @job
    async def run(self) -> None:
        target, eye = self.link.current()
        features = self.link.features.changed(bank=self.form.read())
        filters = {"Gabor responses": gabor_features}
        if self.show_orientations.value:
            filters["Gabor orientations"] = gabor_orientations
        for role, apply in filters.items():
            series = await background(_filtered, eye.photograph, features, apply)
            if target.is_open:
                target.group.put_series(role, series, target.plane, "filter")
                target.group.reveal(role)
        count = len(features.bank.filters)
        self.status.say(f"{count} filters. Browse them with the slider under the image.")

    def follow(self) -> None:
        features = self.link.features
        self.bank.reset_choices()
        self.bank.display(next((n for n, bank in BANKS.items() if bank == features.bank), _EDITED))
        if self._bank != features.bank:
            self._bank = features.bank
            self.form.load(features.bank)
        if self._drawn != features.bank:
            self._drawn = features.bank
            self._drawing.drop()
            self._drawing.start(self._draw(features.bank))

    def _choose_bank(self) -> None:
        if self.bank.value != _EDITED:
            change_features(self.link, bank=BANKS[self.bank.value])
            self.refresh()

    def _edit_bank(self) -> None:
        """A bank that is half edited is only reported, and the last whole one still counts."""
        self.status.say("")
        with self.status.reporting(quiet=True):
            self._bank = self.form.read()
            change_features(self.link, bank=self._bank)

    async def _draw(self, bank: GaborBank) -> None:
        is_small = bank in BANKS.values()  # an edited one's kernels may be far larger
        picture = kernel_picture(bank) if is_small else await background(kernel_picture, bank)
        pixmap = QPixmap()
        pixmap.loadFromData(encode_png(picture))
        self.kernels.setPixmap(pixmap)


def _filtered(
    photograph: Photograph, features: Features, apply: Callable[[Floats, GaborBank], Floats]
) -> Series:
    working = photograph.working(GaborSettings.diameter)
    responses = apply(with_bright_vessels(working, features), features.bank)
    return series_of(working, np.moveaxis(responses, 2, 0) * working.fov)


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
