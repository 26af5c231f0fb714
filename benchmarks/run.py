"""Measure the figures in the docs, and print them as Markdown tables.

    RETINAL_VESSELS_DATA=/path/to/data xvfb-run -a python benchmarks/run.py [--write] [TABLE...]

With ``--write``, each table replaces the one under its ``<!-- table: NAME -->`` line in docs/.
"""

import argparse
import re
from importlib import import_module
from pathlib import Path

TABLES = {
    "accuracy": (
        "network",
        "papers",
        "transfer",
        "strokes",
        "corrections",
        "fov",
        "centrelines",
        "mask_area",
    ),
    "anatomy": ("discs", "foveas", "laterality", "absences", "anatomy_times"),
    "measurements": (
        "drawn_shapes",
        "drawn_junctions",
        "rotation",
        "agreement",
        "box_counts",
        "special_rules",
        "main_columns",
    ),
    "repeatability": (
        "simulated_columns",
        "resaving",
        "narrowing",
        "small_vessel_loss",
        "glaucoma",
    ),
    "retests": ("retest", "stated_errors", "kind_changes", "turning", "hidden_zone"),
    "change": (
        "change_retest",
        "change_narrowing",
        "change_simulated",
        "change_copies",
        "change_identity",
        "change_times",
    ),
    "kinds": ("kinds", "kinds_narrow", "kinds_avr"),
    "writing": ("lettering", "false_lettering"),
    "retina": (
        *("pages", "refusals", "wide_fields", "locating_times"),
        *("grades", "awkward", "degraded"),
    ),
    "annotation": ("traces", "annotator"),
    "peers": ("peers",),
    "fine_tuning": ("fine_tuning",),
    "skeletons": ("own_skeleton", "own_interpolation"),
    "filters": ("own_filters",),
    "library": ("python", "scaling"),
    "command_line": ("commands", "studies"),
    "viewer": ("widgets", "painting", "preview", "sessions", "review"),
    "release": ("release_python", "release_commands", "release_widgets"),
    "study_costs": ("study",),
}


def main() -> None:
    modules = {name: module for module, names in TABLES.items() for name in names}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=", ".join(modules))
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.tables or modules:
        rows = list(getattr(import_module(modules[name]), name)())
        lines = (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows))
        table = "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in lines)
        marked = f"<!-- table: {name} -->\n{table}"
        print(marked, flush=True)
        for page in (Path(__file__).parents[1] / "docs").glob("*.md") if arguments.write else ():
            parts = re.split(rf"<!-- table: {name} -->\n(?:\|.*\n)*", page.read_text("utf-8"))
            page.write_text(marked.join(parts), "utf-8")


if __name__ == "__main__":
    main()
