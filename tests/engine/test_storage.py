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
from studies import no_network, rows

import retinal_vessels as rv

SAVED = Path(__file__).parents[1] / "saved"
RELEASED_NETWORK = "6e0714f05ea44a87"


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


@pytest.mark.parametrize(
    ("name", "pixels", "total"),
    [("svm-1.rvm", 7978, 11881), ("gmm-1.rvm", 7972, 11229), ("fcm-1.rvm", 9809, 12890)],
)
def test_format_1_models_give_what_they_gave_in_their_release(name, pixels, total):
    result = rv.segment(phantom(1).image, SAVED / name)
    assert (result.mask.sum(), result.probability.sum()) == pytest.approx((pixels, total), rel=1e-3)


def test_a_refined_model_without_rules_keeps_those_of_its_release(tmp_path):
    eye = phantom(1)
    model = rv.train([rv.Example(eye.image, 2 * np.eye(300, 320, dtype=np.uint8))], "refine")
    without = {name: part for name, part in model.parts.items() if name != "rules"}
    type(model)(model.settings, without).save(tmp_path / "old.rvm")
    loaded = rv.load_model(tmp_path / "old.rvm")
    with_rules = type(model)(model.settings, {**without, "rules": loaded.rules})
    old, stated, new = (
        rv.segment(eye.image, each).probability for each in (loaded, with_rules, model)
    )
    assert np.array_equal(old, stated) and not np.array_equal(old, new)


def test_format_1_project_still_opens():
    project = rv.load_project(SAVED / "project-1.rvproj")
    (entry,) = project.entries
    assert entry.photograph.pixels.shape == (300, 320) and project.method == "svm"
    assert set(np.unique(entry.strokes)) == {0, 1, 2}
    for model in (project.model, project.train()):
        assert dice(rv.segment(entry.photograph, model).mask, np.asarray(entry.final) > 0) > 0.85


def test_format_2_project_still_opens():
    (entry,) = rv.load_project(SAVED / "project-2.rvproj").entries
    assert entry.eye.disc == (15, 15, 5)
    assert entry.eye.get("regions") == [["polygon", [[1, 1], [30, 5], [12, 28]]]]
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
        lambda h, p: h.update(format_version=5),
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


@pytest.fixture
def project_file(eye, tmp_path):
    """A project with strokes and a corrected mask on one photograph, which lies beside it."""
    rv.run_batch(save(tmp_path / "a/eye.png", eye.image), tmp_path / "out")
    study = rv.open_study(tmp_path / "out")
    study.correct("eye.png", strokes=strokes_on(eye), vessels=eye.truth)
    rv.save_project(replace(study.to_project(), method="gmm"), tmp_path / "a/p.rvproj")
    return tmp_path / "a/p.rvproj"


def test_project_finds_its_photographs_when_moved_alone_or_with_them(eye, project_file, tmp_path):
    expected = rv.train([rv.Example(eye.image, strokes_on(eye))], "gmm").fingerprint
    alone = shutil.copy(project_file, tmp_path)
    assert rv.load_project(alone).train().fingerprint == expected
    shutil.move(tmp_path / "a", tmp_path / "b/c")
    assert rv.load_project(tmp_path / "b/c/p.rvproj").train().fingerprint == expected


def test_a_project_never_lays_its_work_on_a_namesake(eye, project_file, tmp_path):
    save(tmp_path / "other/eye.png", phantom(1).image)
    copy = shutil.copy(project_file, tmp_path / "other")
    assert np.array_equal(rv.load_project(copy).entries[0].photograph.pixels, eye.image)
    (tmp_path / "a/eye.png").unlink()
    with pytest.raises(rv.InputError, match="not the photograph that this work was done on"):
        rv.segment(rv.load_project(copy).entries[0].photograph)
    save(tmp_path / "other/eye.png", eye.image, compress_level=0)  # the same pixels in other bytes
    assert np.array_equal(rv.load_project(copy).entries[0].photograph.pixels, eye.image)


def test_an_old_project_beside_a_namesake_says_so(tmp_path):
    original = save(tmp_path / "a/eye.png", phantom().image)
    save(tmp_path / "b/eye.png", phantom(1).image)

    def refer(header, parts):
        del header["entries"][0]["shapes"]["pixels"]
        file = {"relative": "eye.png", "absolute": str(original), "member": None}
        header["entries"][0]["files"]["image_file"] = file

    with pytest.warns(UserWarning, match="another photograph"):
        project = rv.load_project(
            rewritten(SAVED / "project-1.rvproj", tmp_path / "b/p.rvproj", refer)
        )
    assert np.array_equal(project.entries[0].photograph.pixels, phantom().image)


def test_a_project_is_a_study_and_a_second_writer_is_refused(eye, project_file):
    first, second = rv.open_study(project_file), rv.load_project(project_file)
    first.review("eye.png", "excluded", note="blink")
    first.correct("eye.png", disc=(150, 90, 15))
    with pytest.raises(rv.InputError, match="another window or program"):
        rv.save_project(second, project_file)
    (row,) = rv.open_study(project_file).table().to_dict("records")
    assert (row["note"], row["corrected"]) == ("blink", "vessels, disc")
    assert np.array_equal(rv.load_project(project_file).entries[0].final, eye.truth)


def unpacked(name, tmp_path):
    shutil.unpack_archive(SAVED / name, tmp_path)
    return tmp_path / "results"


def test_an_unversioned_results_folder_opens_whole_and_resumes(tmp_path, monkeypatch):
    out = unpacked("results-unversioned.zip", tmp_path)
    old, masks = rows(out), {path: path.read_bytes() for path in out.rglob("*.png")}
    with no_network(monkeypatch):
        table = rv.open_study(out).table().set_index("file")
    assert list(table["status"]) == [row["status"] for row in old.values()]
    assert list(table["corrected"]) == ["disc", "", "vessels", ""]
    for name in ("density", "median_calibre", "zone_b_density", "disc_radius", "vessel_share"):
        assert table.loc["a.jpg", name] == pytest.approx(float(old["a.jpg"][name]))
    assert np.isnan(table.loc["edited.jpg", "density"])  # it was measured before the edit

    save(tmp_path / "photographs/new.png", phantom(3).image)
    result = rv.run_batch(tmp_path / "photographs", out)
    assert (result.reused, len(result.failed)) == (3, 1)
    assert all(path.read_bytes() == content for path, content in masks.items())
    new = rows(out)
    assert new["a.jpg"]["model"] == "network " + RELEASED_NETWORK and new["a.jpg"]["unit"] == "µm"
    assert new["new.png"]["model"] == "network " + rv.load_model("default").fingerprint
    assert float(new["edited.jpg"]["vessel_share"]) < 0.7 * float(old["edited.jpg"]["vessel_share"])
    rv.run_batch(tmp_path / "photographs/edited.jpg", out, overwrite=True)
    assert (out / "edited_vessels.png").read_bytes() == masks[out / "edited_vessels.png"]


def test_format_1_results_folder_and_format_3_project_still_open(tmp_path):
    out = unpacked("results-1.zip", tmp_path)
    for study in (rv.open_study(out), rv.open_study(tmp_path / "project-3.rvproj")):
        table = study.table().set_index("file")
        assert list(table["review"]) == ["accepted", "unseen", "unseen", "excluded"]
        assert table.loc["a.jpg", "density"] == float(rows(out)["a.jpg"]["density"])
        assert (
            study.eye("a.jpg").disc == (100, 60, 12) and table.loc["p1/OD.jpg", "note"] == "blink"
        )
        edited = study.eye("edited.jpg")
        assert not edited.vessels.mask[:100].any() and edited.photograph.pixels.shape[0] == 200


def test_format_2_results_folder_its_log_alone_and_format_4_project_still_open(tmp_path):
    out = unpacked("results-2.zip", tmp_path)
    without_index = shutil.copytree(out, tmp_path / "copy", ignore=lambda *_: [".retinal-vessels"])
    for path in (out, without_index, tmp_path / "project-4.rvproj"):
        study = rv.open_study(path)
        (row,) = study.table().to_dict("records")
        assert (row["note"], row["grader"], row["pixel_size"]) == ("traced", "AB", 80)
        assert np.array_equal(study.eye("a.jpg").vessels.mask, phantom(0, 160).truth)
        assert study.history("a.jpg").iloc[-1][["grader", "value"]].tolist() == ["CD", "excluded"]


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = Path(shutil.copy(SAVED / "project-1.rvproj", tmp_path))
    with pytest.raises(TypeError):
        rv.save_project(rv.Project(changes={"c": object()}), path)
    assert list(tmp_path.iterdir()) == [path] and rv.load_project(path).entries
