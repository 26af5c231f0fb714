"""The settings of Measure, whose pixel size may come from the user, the eye or the layer."""

from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.plugin.controls.forms import SettingsForm
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.stage.stage import Part, Stage


class MeasureForm(Part):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self.form = SettingsForm(MeasureSettings())
        self._settings_of: object = None
        self._layer_size: object = None  # the last pixel size that came from a layer's scale
        self._loaded_size: object = None  # the last that came from an eye's record

    def read(self, group: Group) -> MeasureSettings:
        """Return the settings, with the layer's pixel size unless one is filled in."""
        settings, scale = self.form.read(), group.pixel_size()
        if scale and settings.pixel_size is None:
            self._layer_size, unit = scale
            return settings.changed(pixel_size=self._layer_size, unit=unit)
        return settings

    def follow(self) -> None:
        """Fill in the eye's settings. Only a pixel size that was typed stays for the next eye."""
        target, eye = self.link.target, self.stage.eye
        own = eye.record.recipe.measure if eye else None
        if self._settings_of == (target and target.key, own):
            return
        self._settings_of, filled = (target and target.key, own), self.form.read()
        if own is None:
            was_typed = filled.pixel_size != self._loaded_size
            own = filled if was_typed else filled.changed(pixel_size=None)
        elif filled.pixel_size is None and own.pixel_size == self._layer_size:
            own = own.changed(pixel_size=None, unit=filled.unit)  # the layer goes on giving it
        if own != filled:
            self._loaded_size = own.pixel_size
            self.form.load(own)
