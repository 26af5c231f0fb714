import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import retinal_vessels as rv
from retinal_vessels.findings.steps import STEPS

ROAD = [
    "io",
    "networks",
    "photograph",
    "vessels",
    "tree",
    "anatomy",
    "training",
    "measurement",
    "quality",
    "evaluation",
    "findings",
    "analysis",
    "change",
    "legacy",
    "study",
    "painting",
    "plugin",
    "cli",
]
PACKAGE = Path(rv.__file__).parent


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


def test_imports_point_down_the_road_and_qt_and_torch_each_have_one_home():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__main__.py"}:
        stage = path.relative_to(PACKAGE).parts[0]
        later = ROAD[ROAD.index(stage) + 1 :] if stage in ROAD else ROAD
        for top, *rest in imports(path):
            assert not (
                top == "retinal_vessels" and rest and {rest[0], f"{rest[0]}.py"} & set(later)
            ), (path, rest)
            assert stage == "plugin" or top not in ("napari", "magicgui", "qtpy"), path
            assert stage == "training" or top not in ("torch", "onnx"), path
            assert top not in ("cv2", "PyQt6", "PySide6", "pickle"), path


def test_the_engine_runs_without_napari_qt_or_torch():
    script = """
import sys
import retinal_vessels as rv, retinal_vessels.cli, skimage.data
[getattr(rv, name) for name in rv.__all__]
print(len(rv.measure(rv.segment(skimage.data.retina())).segments))
assert not {"napari", "qtpy", "PyQt6", "PySide6", "magicgui", "torch"} & set(sys.modules)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) > 50


def test_no_module_imports_itself_in_a_circle():
    modules = {
        ".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p
        for p in PACKAGE.rglob("*.py")
    }
    graph = {
        name: {".".join(parts[:end]) for parts in imports(path) for end in (-1, None)}
        & modules.keys()
        for name, path in modules.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(modules)


def fitted_files():
    found = (path for path in PACKAGE.rglob("*") if path.suffix in (".rvm", ".onnx", ".json"))
    return {path.relative_to(PACKAGE).as_posix() for path in found}


def test_the_notice_lists_every_fitted_file():
    notice = (Path(__file__).parents[2] / "LICENSES/README.md").read_text("utf-8")
    assert set(re.findall(r"^\| `(.+?)` \|", notice, re.MULTILINE)) == fitted_files()


def test_every_fitted_file_of_the_analysis_has_a_fingerprint_in_staleness():
    in_recipes = {"vessels/network/default.rvm", "anatomy/landmarks/default.rvm"}
    in_no_step = {"vessels/refine/rules.json", "painting/tracing/weights.json"}
    in_steps = {path for step in STEPS.values() for path in step.fitted}
    assert in_steps | in_recipes | in_no_step == fitted_files()


def test_the_session_needs_neither_napari_nor_qt():
    script = "import sys, retinal_vessels.plugin.session.opening\n"
    script += "assert not {'napari', 'qtpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
