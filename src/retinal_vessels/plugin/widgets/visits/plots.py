"""What the Visits widget draws: the table, the colours of the vessels, and two plots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.overlay import COLOURS
from retinal_vessels.plugin.controls.plot import Plot

if TYPE_CHECKING:
    from retinal_vessels.change.result import Piece
    from retinal_vessels.study.visits.aligned import AlignedVisits, View

_FULL_COLOUR = 15  # per cent of change
_LARGEST_ERROR = 8  # per cent; a vessel that is less sure would show mostly noise
_NARROWER, _WIDER = "#00b4ff", "#ffe000"  # which show on a retina, and to the colour-blind
LEGEND = f"blue −{_FULL_COLOUR}%, white 0, yellow +{_FULL_COLOUR}%"  # noqa: RUF001
_MEASURES = {"artery": "arteries", "vein": "veins", "ratio": "ratio"}


def photograph_rows(aligned: "AlignedVisits") -> tuple[list[str], list[list[str]]]:
    rows = [
        [view.shot.visit or view.shot.date, *_changes(view), view.shot.file, view.remark]
        for view in aligned.views
    ]
    return ["visit", *_MEASURES.values(), "file", "remark"], rows


def caption(aligned: "AlignedVisits", view: "View") -> str:
    eye, shot = aligned.eye, view.shot
    when = ", ".join(filter(None, (shot.visit and f"visit {shot.visit}", shot.date)))
    if view.change:
        numbers = zip(_MEASURES.values(), _changes(view), strict=True)
        found = ", ".join(f"{name} {text}%" for name, text in numbers if text)
        state = found.capitalize() or view.remark
    else:
        state = f"Not aligned: {view.remark}" if view.remark else "The others are compared with it."
    return f"{eye.person}, {eye.side} eye, {when}. {state}"


def coloured_vessels(aligned: "AlignedVisits", view: "View") -> tuple[list[AnyArray], Any]:
    """Return the compared pieces as lines in the frame, and the colour of each one's vessel."""
    from matplotlib.colors import LinearSegmentedColormap

    if view.change is None:
        return [], None
    vessels = view.change.vessels
    sure = vessels[vessels["change_error"] < _LARGEST_ERROR].set_index("vessel")["change"]
    pieces = [piece for piece in view.change.pieces if piece.vessel in sure.index]
    scale = LinearSegmentedColormap.from_list("change", [_NARROWER, "white", _WIDER])
    changes = sure[[piece.vessel for piece in pieces]].to_numpy(float)
    lines = [aligned.fit.into_frame(piece.line) for piece in pieces]
    return lines, scale(0.5 + changes / (2 * _FULL_COLOUR))


def plot_course(plot: Plot, rows: Sequence[dict[str, Any]]) -> None:
    if not rows:
        plot.erase()
        return
    visits = [rows[0]["first_visit"], *(row["visit"] for row in rows)]
    with plot.drawing() as axes:
        axes.axhline(0, color="grey", linewidth=0.5)
        for aside, kind in ((-0.05, "artery"), (0.05, "vein")):
            changes, errors = (
                np.array([0, *(row[f"{kind}_change{part}"] for row in rows)])
                for part in ("", "_error")
            )
            places, style = np.arange(len(visits)) + aside, {"color": COLOURS[kind], "marker": "."}
            axes.errorbar(places, changes, 1.96 * errors, label=_MEASURES[kind], **style)
        axes.set_xticks(range(len(visits)), visits, parse_math=False)
        axes.set(xlabel="visit", ylabel="change in calibre (%)")
        axes.legend(frameon=False, ncols=2)


def plot_profiles(plot: Plot, view: "View", piece: "Piece") -> None:
    assert view.change
    vessel = view.change.vessels.set_index("vessel").loc[piece.vessel]
    change = f"{vessel['change']:+.1f} ± {vessel['change_error']:.1f}%"
    with plot.drawing() as axes:
        axes.plot(piece.offsets, _at_unit_depth(piece.first), color="#56b4e9", label="first")
        axes.plot(piece.offsets, _at_unit_depth(piece.second), color="#e69f00", label="this")
        kind = "vessel" if vessel["kind"] == "unknown" else vessel["kind"]
        axes.set_xlabel(f"across ({vessel['unit']}); the whole {kind}: {change}", parse_math=False)
        axes.set_ylabel("brightness, scaled")
        axes.legend(frameon=False)


def _at_unit_depth(profile: AnyArray) -> AnyArray:
    """Scale a profile from 0 in the vessel to 1 beside it, so that contrast does not hide width."""
    background = (profile[:4].mean() + profile[-4:].mean()) / 2
    return (profile - profile.min()) / max(background - profile.min(), 1e-6)


def _changes(view: "View") -> list[str]:
    row = view.change.numbers if view.change else {}
    return [
        f"{row[column]:+.1f} ± {row[f'{column}_error']:.1f}" if column in row else ""
        for column in (f"{name}_change" for name in _MEASURES)
    ]
