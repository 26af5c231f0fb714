"""The Gabor features widget."""

import math
from collections.abc import Iterator

import numpy as np
from magicgui.widgets import CheckBox
from napari import Viewer
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QLabel

from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.io.results import encode_png
from retinal_vessels.photograph.resample import resize
from retinal_vessels.plugin.controls import Choice, Fold, column, labelled, native, row
from retinal_vessels.plugin.features import change_features, shared_field
from retinal_vessels.plugin.forms import SettingsForm
from retinal_vessels.plugin.layers.series import Series, series_of
from retinal_vessels.plugin.magic import MagicStage
from retinal_vessels.progress import Progress
from retinal_vessels.vessels.features.banks import BANKS, GaborBank
from retinal_vessels.vessels.features.chosen import with_bright_vessels
from retinal_vessels.vessels.features.gabor import gabor_features, gabor_kernels, gabor_orientations
from retinal_vessels.vessels.settings import GaborSettings

_EDITED = "edited"
_TILE = 16
_MOST_TILES = 12


class GaborWidget(MagicStage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.channel = shared_field(self.link, "channel")
        self.contrast = shared_field(self.link, "contrast")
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
        self._drawing = self.side_job()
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

    def run(self) -> None:
        target, eye_id = self.link.current()
        photograph = self.session.eye(eye_id).photograph
        features = self.link.features.changed(bank=self.form.read())
        steps = {"Gabor responses": gabor_features}
        if self.show_orientations.value:
            steps["Gabor orientations"] = gabor_orientations

        def work(progress: Progress) -> dict[str, Series]:
            progress(0, "Finding the field of view")
            working = photograph.working(GaborSettings.diameter)
            image, stacks = with_bright_vessels(working, features), {}
            for role, step in steps.items():
                progress(0.5, "Filtering")
                planes = np.moveaxis(step(image, features.bank), 2, 0) * working.fov
                stacks[role] = series_of(working, planes)
            return stacks

        def finish(stacks: dict[str, Series]) -> Iterator[None]:
            for role, stack in stacks.items():
                if target.is_open:
                    target.group.put_series(role, stack, target.plane, "filter")
                    target.group.reveal(role)
                    yield
            count = len(features.bank.filters)
            self.job.say(f"{count} filters. Browse them with the slider under the image.")

        self.job.start(work, finish)

    def refresh(self) -> None:
        super().refresh()
        features = self.link.features
        self.channel.display(features.channel)
        self.contrast.display(features.contrast)
        self.bank.reset_choices()
        self.bank.display(next((n for n, bank in BANKS.items() if bank == features.bank), _EDITED))
        if self._bank != features.bank:
            self._bank = features.bank
            self.form.load(features.bank)
        if self._drawn != features.bank:
            self._drawn = features.bank
            self._drawing.drop()
            if features.bank in BANKS.values():
                self._draw(kernel_picture(features.bank))
            else:  # its kernels may be a thousand times as large
                self._drawing.start(lambda _: kernel_picture(features.bank), self._draw, quiet=True)

    def _choose_bank(self) -> None:
        if self.bank.value != _EDITED:
            change_features(self.link, bank=BANKS[self.bank.value])
            self.refresh()

    def _edit_bank(self) -> None:
        """A bank that is half edited is only reported, and the last whole one still counts."""
        self.job.say("")
        with self.job.reporting(quiet=True):
            self._bank = self.form.read()
            change_features(self.link, bank=self._bank)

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
