import io
import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import dice, phantom, save, strokes_on

import retinal_vessels as rv
from retinal_vessels.painting.packed import Packed

SAVED = Path(__file__).parents[1] / "saved"


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(parts.pop("header.json"))
    change(header, parts)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in {"header.json": json.dumps(header), **parts}.items():
            archive.writestr(name, content)
    return target


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("name", ["svm-1.rvm", "gmm-1.rvm"])
def test_format_1_models_still_open(name):
    eye = phantom(1)
    assert dice(rv.segment(eye.image, SAVED / name).mask, eye.truth) > 0.85


def test_format_1_project_still_opens():
    project = rv.load_project(SAVED / "project-1.rvproj")
    (entry,) = project.entries
    assert entry.photograph.pixels.shape == (300, 320) and project.method == "svm"
    assert set(np.unique(entry.strokes)) == {0, 1, 2}
    for model in (project.model, project.train()):
        assert dice(rv.segment(entry.photograph, model).mask, np.asarray(entry.final) > 0) > 0.85


def test_format_2_project_still_opens():
    (entry,) = rv.load_project(SAVED / "project-2.rvproj").entries
    assert entry.disc == (("ellipse", ((10, 10), (10, 20), (20, 20), (20, 10))),)
    assert entry.regions == (("polygon", ((1, 1), (30, 5), (12, 28))),)
    assert np.array_equal(entry.kinds, np.tri(32, dtype=np.uint8) + 1)
    assert np.array_equal(entry.photograph.pixels, np.eye(32) * 255)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h, p: h.update(format_version=2), "newer version"),
        (lambda h, p: h.update(method="os:system"), "Unknown method"),
        (lambda h, p: h["settings"].update(diameter=10**9), "diameter must be"),
        (lambda h, p: h.update(settings=[]), "damaged"),
        (lambda h, p: p.pop("weights.npy"), "damaged"),
        (lambda h, p: p.update({"weights.npy": npy(np.ones(3))}), "damaged"),
        (lambda h, p: p.update({"bias.npy": npy(np.array([np.nan]))}), "damaged"),
        (lambda h, p: p.update({"bias.npy": npy(np.array([print]))}), "damaged"),
    ],
)
def test_bad_models_are_refused(change, message, tmp_path):
    with pytest.raises(rv.InputError, match=message):
        rv.load_model(rewritten(SAVED / "svm-1.rvm", tmp_path / "m.rvm", change))


def test_a_network_may_not_name_other_files(tmp_path):
    rv.load_model("default").save(tmp_path / "a.rvm")

    def add_location(header, parts):
        parts["network.onnx"] += b"\x0a\x08location"

    with pytest.raises(rv.InputError, match="outside itself"):
        rv.load_model(rewritten(tmp_path / "a.rvm", tmp_path / "b.rvm", add_location))


@pytest.mark.parametrize(
    "change",
    [
        lambda h, p: h["entries"][0]["shapes"].update(strokes=[10**6, 10**6]),
        lambda h, p: h["entries"][0]["shapes"].update(strokes=[10, 10]),
        lambda h, p: h["entries"][0]["files"].update(
            image_file={"relative": "../notes.txt", "member": None}
        ),
        lambda h, p: h["entries"][0].update(disc=[["blob", [[1, 2]]]]),
        lambda h, p: h["entries"][0].update(disc=[["ellipse", [[1, 2]]]]),
        lambda h, p: h.update(format_version=3),
    ],
)
def test_bad_projects_are_refused(change, tmp_path):
    with pytest.raises(rv.InputError, match=r"p\.rvproj"):
        rv.load_project(rewritten(SAVED / "project-1.rvproj", tmp_path / "p.rvproj", change))


@given(st.data())
def test_fuzzed_parts_load_or_are_refused(tmp_path_factory, data):
    name, load = data.draw(
        st.sampled_from([("gmm-1.rvm", rv.load_model), ("project-1.rvproj", rv.load_project)])
    )

    def corrupt(header, parts):
        part = data.draw(st.sampled_from(sorted(parts)))
        at = data.draw(st.integers(0, 140))
        parts[part] = parts[part][:at] + data.draw(st.binary(max_size=4)) + parts[part][at + 1 :]

    path = rewritten(SAVED / name, tmp_path_factory.mktemp("fuzz") / name, corrupt)
    try:
        assert isinstance(load(path), rv.Model | rv.Project)
    except rv.InputError as error:
        assert name in str(error) or "model.rvm" in str(error)


def test_project_finds_its_photographs_when_moved_alone(eye, tmp_path):
    save(tmp_path / "photos/a.png", eye.image)
    project = rv.Project().with_cases(rv.open_dataset(tmp_path / "photos"))
    project = project.with_drawings(project.entries[0], strokes=Packed.of(strokes_on(eye)))
    rv.save_project(replace(project, method="gmm"), tmp_path / "a/p.rvproj")
    shutil.move(tmp_path / "a", tmp_path / "b/c")
    loaded = rv.load_project(tmp_path / "b/c/p.rvproj")
    assert (
        loaded.train().fingerprint
        == rv.train([rv.Example(eye.image, strokes_on(eye))], "gmm").fingerprint
    )


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = Path(shutil.copy(SAVED / "project-1.rvproj", tmp_path))
    with pytest.raises(TypeError):
        rv.save_project(rv.Project(changes={"c": object()}), path)
    assert list(tmp_path.iterdir()) == [path] and rv.load_project(path).entries
