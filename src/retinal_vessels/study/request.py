"""What one batch asks for, and what that makes of each photograph's recipe."""

from dataclasses import dataclass, field, replace
from typing import Any

from retinal_vessels.analysis.models import default_for, name_of
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.measurement.settings import MeasureSettings


@dataclass(frozen=True)
class Request:
    """`changes` are the fields of a recipe that were given. The others stay as they are.

    To `overwrite` is to start from the built-in models, but from the photograph's own settings.
    """

    changes: dict[str, Any]
    overwrite: bool = False
    _applied: dict[str, Recipe] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, given: dict[str, Any], *, overwrite: bool = False) -> "Request":
        """Take the fields that are not None, with models as themselves."""
        changes: dict[str, Any] = {
            name: name_of(value) if name.endswith("model") else value
            for name, value in given.items()
            if value is not None
        }
        Recipe(**changes)  # which checks them
        return cls(changes, overwrite)

    def applied(self, recipe: Recipe) -> Recipe:
        """Return the recipe that is asked for, which is the very same if nothing changes."""
        if recipe.key not in self._applied:
            self._applied[recipe.key] = self._changed(recipe)
        changed = self._applied[recipe.key]
        return recipe if changed.key == recipe.key else changed

    def _changed(self, recipe: Recipe) -> Recipe:
        own = recipe.measure
        if self.overwrite:
            model = name_of(default_for("model"))
            recipe = Recipe(model, settings=recipe.settings, measure=own, overrule=recipe.overrule)
        recipe = replace(recipe, **self.changes)
        return replace(recipe, measure=with_own_scale(recipe.measure, own))


def with_own_scale(
    given: MeasureSettings | None, own: MeasureSettings | None
) -> MeasureSettings | None:
    """Return the settings for measuring that were `given`, with what they leave open as it was."""
    usual = MeasureSettings()
    if own is None or given is None or given == usual:
        return own or given
    if given.pixel_size is not None:
        return given
    disc_size = own.disc_size if given.disc_size == usual.disc_size else given.disc_size
    return given.changed(pixel_size=own.pixel_size, unit=own.unit, disc_size=disc_size)
