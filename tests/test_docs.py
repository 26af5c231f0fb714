"""Runs the examples in the README and the docs, in a folder of drawn photographs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from phantoms import save, strokes_on

import retinal_vessels as rv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    found = re.findall(
        r"^(<!-- not run: [^\n]+\n)?```(python|console)\n(.*?)^```",
        page.read_text("utf-8"),
        re.M | re.S,
    )
    return [(kind, code) for excuse, kind, code in found if not excuse]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, drive, eye, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(drive, "DRIVE")
    for name, array in {
        "eye.png": eye.image,
        "expert.png": eye.truth,
        "strokes.png": strokes_on(eye),
        "study/eye.png": eye.image,
    }.items():
        save(tmp_path / name, array)
    shutil.copy(ROOT / "tests/saved/project-1.rvproj", "clinic.rvproj")
    Path("discs.csv").write_text("file,x,y,radius\neye.png,90,150,15\n")
    names = {}
    for kind, code in examples(page):
        if kind == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "retinal-vessels"
                assert cli(*arguments)


def test_links_lead_somewhere_and_the_api_is_listed():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page.name, link)
    listed = (ROOT / "docs/scripting.md").read_text("utf-8")
    assert not [name for name in rv.__all__ if f"`{name}" not in listed]
