"""Runs the examples in the README and the docs, in a folder of drawn photographs."""

import re
import runpy
import shlex
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from distributed import LocalCluster
from labelled_sample import write_anatomy
from phantoms import save, strokes_on

import retinal_vessels as rv
from retinal_vessels.cli import run
from retinal_vessels.quality.flaws import FLAWS
from retinal_vessels.vessels.supervised.samples import draw_samples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ALL_PAGES = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "recipes/README.md", ROOT / "LICENSES/README.md"]

SHORTENED = "--minutes 0.002 --set batch=2 --set patch=64"  # training that takes minutes or hours


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def slurm(monkeypatch):
    """Stand in for dask-jobqueue with a cluster on this machine."""

    @contextmanager
    def cluster(**resources):
        options = {"processes": False, "dashboard_address": None, "protocol": "tcp"}
        with LocalCluster(n_workers=1, host="127.0.0.1", **options) as local:
            yield SimpleNamespace(
                scale=lambda jobs: None, scheduler_address=local.scheduler_address
            )

    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=cluster))


def few_samples(examples, settings, progress):
    return draw_samples(examples, settings.changed(samples=2000), progress)


def run_command(arguments, cli, monkeypatch):
    """Cut training short. Networks train in this process, which has PyTorch loaded already."""
    if arguments[0] == "papers":
        monkeypatch.setattr("retinal_vessels.evaluation.papers.draw_samples", few_samples)
        assert not run(arguments)
        check_papers(Path(arguments[-1]))
    elif arguments[0] == "train" and {"network", "disc"} & set(arguments):
        pytest.importorskip("torch")
        shortened = SHORTENED.split() if "network" in arguments else ["--minutes", "0.002"]
        assert not run([*arguments, *shortened])
        assert Path(arguments[arguments.index("-o") + 1]).exists()
    elif arguments[0] == "train":
        assert cli(*arguments, "--set", "samples=4000")
    else:
        assert cli(*arguments)


def check_papers(folder):
    assert len(pd.read_csv(folder / "table1_svm_kernels.csv")) == 12
    assert (pd.read_csv(folder / "table2_classifiers.csv")["auc"] > 0.98).all()
    assert "Second observer" in set(pd.read_csv(folder / "centrelines.csv")["method"])
    curves = pd.read_csv(folder / "centreline_curves.csv").groupby("method")
    assert (
        curves["centreline_sensitivity"].last() > curves["centreline_sensitivity"].first()
    ).all()
    assert all((folder / f"{name}.png").exists() for name in ("roc", "mdl_paper", "pca_tuned"))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, drive, eye, cli, slurm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(drive, "DRIVE")
    shutil.copytree(drive / "training", "clinic")
    write_anatomy(tmp_path / "marked")
    for name, array in {
        "eye.png": eye.image,
        "expert.png": eye.truth,
        "strokes.png": strokes_on(eye),
        "study/eye.png": eye.image,
        "cohort/007_OD_1.png": eye.image,
        "cohort/007_OD_2.png": eye.image[:, 4:],
    }.items():
        save(tmp_path / name, array)
    shutil.copy(ROOT / "tests/saved/project-1.rvproj", "clinic.rvproj")
    Path("discs.csv").write_text("file,x,y,radius\neye.png,90,150,15\n")
    Path("cohort.csv").write_text("file,group\n007_OD_1.png,treated\n007_OD_2.png,treated\n")
    names = {}
    for kind, code in examples(page):
        if kind == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "retinal-vessels"
                run_command(arguments, cli, monkeypatch)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """The names that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def links(page):
    """Yield the file and the anchor of each link into the repository."""
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_and_anchors_resolve(page):
    for target, anchor in links(page):
        assert target.is_file()
        assert not anchor or anchors(target).count(anchor) == 1, (target.name, anchor)


def test_every_page_and_picture_is_linked():
    linked = {target for page in ALL_PAGES for target, _ in links(page)}
    assert {file.resolve() for file in (ROOT / "docs").rglob("*.*")} <= linked


def test_every_table_of_evidence_is_written_by_a_benchmark():
    tables = runpy.run_path(str(ROOT / "benchmarks/run.py"))["TABLES"]
    marked = re.findall(r"<!-- table: (\w+) -->\n\|", "".join(map(prose, PAGES)))
    assert len(marked) == len(set(marked))
    assert set(marked) <= {name for names in tables.values() for name in names}
    evidence, _credits = prose(ROOT / "docs/validation.md").split("\n## Data\n")
    assert not re.findall(r"\n\n(\|.*)", evidence)


@pytest.mark.parametrize("name", ["quality.md", "algorithms.md"])
def test_the_flaws_are_those_of_the_code(name):
    table = prose(ROOT / "docs" / name).split("\n| Flaw |")[1].split("\n\n")[0]
    first_cells = " ".join(re.findall(r"^\|([^|]*)", table, re.M))
    assert set(re.findall("`(.*?)`", first_cells)) == set(FLAWS)


def test_the_api_is_listed():
    listed = (ROOT / "docs/scripting.md").read_text("utf-8")
    assert not [name for name in rv.__all__ if f"`{name}" not in listed]
