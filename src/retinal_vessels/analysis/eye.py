"""A photograph with its findings, as users and steps read them."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from retinal_vessels.analysis.models import Models
from retinal_vessels.analysis.row import laterality_of_record, row_of, scale_of_record
from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError
from retinal_vessels.findings.discs import disc_pixels
from retinal_vessels.findings.outlines import filled
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.steps import MEASURED_FROM as MEASURED_FROM
from retinal_vessels.findings.steps import TRUNK_CHOICES
from retinal_vessels.findings.values import Value
from retinal_vessels.measurement.scale import Scale, require_possible
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.quality.flaws import believable
from retinal_vessels.quality.grade import Quality
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.flaws import Cleaning
from retinal_vessels.vessels.api import provenance
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.segmentation import Segmentation

if TYPE_CHECKING:
    from retinal_vessels.measurement.result import Measurements
    from retinal_vessels.tree.segments import Segments


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What is known about one eye. Where a person has corrected a finding, that is what you get.

    What is not known is None, and `reasons` says why. `original` is the photograph before the
    record's settings and field of view are applied. It is None if its file has gone.
    `camera_scale` is what a study makes of the pixel size "disc", from all of its eyes.
    """

    record: Record
    original: Photograph | None
    models: Models = field(default_factory=Models)
    cache: Cache = field(default_factory=Cache)
    camera_scale: Scale | None = None

    @property
    def file(self) -> str:
        """Its name in the study's table."""
        return self.record.file

    @property
    def recipe(self) -> Recipe:
        return self.record.recipe

    @property
    def photograph(self) -> Photograph:
        if self.original is None:
            raise InputError(f"The photograph {self.file} is not at its place. Put it back.")
        fov = self.record["fov"]
        return self.original.varied(self.recipe.settings, fov.value, fov.correction)

    @property
    def vessels(self) -> Segmentation:
        """The vessels. Where only a mask is known, the probability is that mask."""
        mask, stored = self.get("vessels"), self.record["probability"].value
        if mask is None:
            raise InputError(f"{self.file} has no vessels yet. Segment it first.")
        probability = self.decode(stored) if stored and stored.at_hand else mask.astype(np.float32)
        recipe, remarks = self.record.recipe, self.get("remarks") or {}
        model = self.models.get(self.record["vessels"].maker)
        made = (
            provenance(model, recipe.settings, best=recipe.best) if isinstance(model, Model) else {}
        )
        return Segmentation(
            probability,
            mask,
            self.fov,
            remarks.get("problem", ""),
            remarks.get("doubt", ""),
            {**made, "threshold": recipe.threshold},
            self.photograph if self.original else None,
        )

    @property
    def fov(self) -> Mask:
        fov = self.get("fov")
        return self.photograph.fov if fov is None else fov

    @property
    def quality(self) -> Quality | None:
        """The grade, its score and its reasons. An earlier release's eye has none until updated."""
        return self.record.quality

    @property
    def disc(self) -> Disc | None:
        """The circle with the disc's centre and area, in pixels."""
        circle = self.get("disc")
        return Disc(*circle[:3]) if circle else None

    @property
    def disc_mask(self) -> Mask:
        """bool (H, W): the outline that was found, or the outline or circle that a person gave."""
        outline, disc = self.get("disc_outline"), self.get("disc")
        if outline is not None and not self.record["disc"].correction:
            return outline
        return disc_pixels(disc, self.fov.shape) if disc else np.zeros(self.fov.shape, bool)

    @property
    def fovea(self) -> tuple[float, float] | None:
        """(y, x) in pixels."""
        point = self.get("fovea")
        return (point[0], point[1]) if point else None

    @property
    def laterality(self) -> str | None:
        """``right`` or ``left``."""
        return laterality_of_record(self.record) or None

    @property
    def kinds(self) -> Bytes:
        """uint8 (H, W): 0 none, 1 artery, 2 vein, and 3 both, at a crossing."""
        kinds = self.known_kinds()
        return np.zeros(self.fov.shape, np.uint8) if kinds is None else kinds

    @property
    def corrected(self) -> list[str]:
        """The names of the findings that a person has corrected."""
        return self.record.corrected

    @property
    def reasons(self) -> dict[str, str]:
        """Why each finding that was looked for is not known."""
        findings = self.record.findings.items()
        return {name: found.reason for name, found in findings if found.reason and not found.value}

    @property
    def measurements(self) -> "Measurements":
        """Every table of measurements. They are empty if the photograph is refused or rejected."""
        measured, reason = self.measure(), self.record.refusal or self.record.rejection
        scale = self.camera_scale or scale_of_record(self.record, measured.pixel_summary)
        settings, flaws = self._measure_settings, self.record.flaws

        def scaled() -> "Measurements":
            require_possible(settings, measured.pixel_summary)
            shown = measured.withheld(reason) if reason else believable(measured, flaws)
            return replace(shown, scale=scale, settings=settings)

        return self.cache.get((measured, reason, scale, settings, *flaws), scaled)

    def measure(self) -> "Measurements":
        """Measure the findings as they are, in pixels, whatever the photograph's quality."""
        settings = self._measure_settings.without_scale(), self.recipe.settings
        key = self.record.id, settings, self._digests(MEASURED_FROM), self.original is None
        return self.cache.get(key, self._measure)

    def segments(self, cleaning: Cleaning | None = None) -> "Segments":
        """Return the traced mask, from which both the kinds and the tree are found."""
        from retinal_vessels.tree.tracing import trace_segments

        cleaning = cleaning or Cleaning()
        key = self.record.id, cleaning, self._digests(("fov", "vessels"))
        return self.cache.get(
            key, lambda: trace_segments(self._visible_vessels(), self.fov, cleaning)
        )

    def known_kinds(self) -> Bytes | None:
        """Return the kinds. Where the mask has changed since they were corrected, the model's."""
        kinds, basis = self.record["kinds"], self.record["kinds_basis"].value
        if (
            not (kinds.correction and basis and kinds.predicted)
            or basis == self.record["vessels"].value
        ):
            return self.get("kinds")
        changed = self.decode(basis) != self.get("vessels")
        return np.where(changed, self.decode(kinds.predicted), self.decode(kinds.correction))

    def row(self) -> dict[str, Any]:
        """Return the photograph's row of a study table."""
        return row_of(self.record, scale=self.camera_scale)

    def get(self, name: str) -> Any:
        """Return any finding's value by name, or None."""
        value = self.record[name].value
        return self.decode(value) if value else None

    def decode(self, value: Value) -> Any:
        return self.cache.get(value.digest, value.get)

    def with_record(self, record: Record) -> "Analysis":
        return replace(self, record=record)

    @property
    def _measure_settings(self) -> MeasureSettings:
        return self.recipe.measure or MeasureSettings()

    def _digests(self, names: tuple[str, ...]) -> tuple[str | None, ...]:
        values = (self.record[name].value for name in names)
        return tuple(value.digest if value else None for value in values)

    def _visible_vessels(self) -> Mask:
        if (mask := self.get("vessels")) is None:
            raise InputError(f"{self.file} has no vessels yet. Segment it first.")
        return mask & self.fov

    def _measure(self) -> "Measurements":
        from retinal_vessels.measurement.api import measure_in_pixels
        from retinal_vessels.measurement.inputs import Findings
        from retinal_vessels.measurement.trunks import Choices

        mask, outlines = self._visible_vessels(), self.get("regions") or []
        kinds = self.record["kinds"]
        findings = Findings(
            mask,
            self.fov,
            "the segmentation's own FOV",
            self.photograph if self.original else None,
            self.disc,
            self.fovea,
            self.known_kinds(),
            self.get("artery_map"),
            Choices(*(self.get(name) or () for name in TRUNK_CHOICES)),
            {f"region_{n}": filled(one, mask.shape) for n, one in enumerate(outlines, 1)},
            self.decode(kinds.predicted) if kinds.correction and kinds.predicted else None,
        )
        settings = self._measure_settings
        return measure_in_pixels(findings, self.segments(settings.cleaning), settings)

    def __repr__(self) -> str:
        return f"<analysis of {self.file}: {self.record.status}>"
