import csv
import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
from phantoms import phantom, save

import retinal_vessels as rv
from retinal_vessels.batch.discs import match_discs, read_discs
from retinal_vessels.batch.workers import run_locally


def rows(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as stream:
        return {row["file"]: row for row in csv.DictReader(stream)}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*_vessels.png")}


@pytest.fixture
def study(tmp_path):
    for index in range(8):
        save(tmp_path / f"in/{index}.png", phantom(index % 2).image)
    return tmp_path / "in"


def test_names_bad_files_and_report(eye, tmp_path, cli):
    names = ["a.jpg", "a.png", "sub/a.png", "=1+1.png", "a&amp;'b.png"]
    for name in (*names, "._a.png", "__MACOSX/a.png"):
        save(tmp_path / "in" / name, eye.image)
    (tmp_path / "in/zbad.png").write_text("damaged")
    save(tmp_path / "in/zblank.png", eye.image * 0)
    out = tmp_path / "out"
    assert "5 segmented, 0 already done, 2 failed" in cli(
        "segment", tmp_path / "in", "-o", out, status=1
    )
    table = rows(out)
    assert "damaged" in table["zbad.png"]["message"] and "blank" in table["zblank.png"]["message"]
    assert table["'=1+1.png"]["status"] == "ok"
    assert [table[name]["mask"] for name in names[:3]] == [
        "a_vessels.png",
        "a_png_vessels.png",
        "sub/a_vessels.png",
    ]
    expected = rv.segment(eye.image)
    assert np.array_equal(rv.read_image(out / "sub/a_vessels.png"), expected.mask * 255)
    assert np.allclose(
        rv.read_image(out / "sub/a_probability.png") / 65535, expected.probability, atol=1e-4
    )
    report = (out / "report.html").read_text("utf-8")
    assert report.index("zbad.png") < report.index("a.jpg") and "a&amp;amp;&#x27;b.png" in report
    assert report.count("data:image/jpeg") == 5


def test_only_changed_or_missing_results_are_done_again(study, tmp_path):
    out = tmp_path / "out"
    rv.run_batch(study, out)
    before = stamps(out)
    save(study / "0.png", phantom(1).image)
    (study / "1.png").touch()
    (out / "2_fov.png").unlink()
    (study / "3.png").write_text("damaged")
    assert str(rv.run_batch(study, out)) == "2 segmented, 5 already done, 1 failed"
    assert {path.name[0] for path in before if stamps(out).get(path) != before[path]} == set("023")
    assert not (out / "3_vessels.png").exists()
    assert rv.run_batch(study.rename(tmp_path / "moved"), out).reused == 7


def test_other_settings_are_never_mixed_in(study, tmp_path):
    out, two = tmp_path / "out", study / "[01].png"
    rv.run_batch(two, out)
    for inputs, options in (
        (two, {"model": "fcm"}),
        (study / "0.png", {"threshold": 0.6, "overwrite": True}),
    ):
        with pytest.raises(rv.InputError, match="another model or other settings"):
            rv.run_batch(inputs, out, **options)
    assert rv.run_batch(two, out, threshold=0.6, overwrite=True).reused == 0
    assert np.array_equal(
        rv.read_mask(out / "0_vessels.png"), rv.segment(study / "0.png", threshold=0.6).mask
    )


def test_inputs_are_not_overwritten_nor_outputs_read_back(eye, tmp_path):
    save(tmp_path / "a.png", eye.image)
    theirs = save(tmp_path / "a_overlay.jpg", eye.image).read_bytes()
    for _ in range(2):
        rv.run_batch(tmp_path, tmp_path, overwrite=True)
        assert set(rows(tmp_path)) == {"a.png", "a_overlay.jpg"}
    assert (tmp_path / "a_overlay.jpg").read_bytes() == theirs


def test_a_namesake_from_another_folder_replaces_nothing(tmp_path):
    for seed in (0, 1):
        file = save(tmp_path / f"{seed}/a.png", phantom(seed).image)
        rv.run_batch(file, tmp_path / "out")
        file.unlink()
    assert len(stamps(tmp_path / "out")) == 2
    assert (tmp_path / "out/results.csv").read_text().count("a.png,ok") == 2


def test_edited_masks_and_results_of_lost_photographs_are_kept(study, tmp_path):
    out, files = tmp_path / "out", [study / "0.png", study / "1.png"]
    rv.run_batch(files, out)
    files[1].unlink()
    save(out / "0_vessels.png", phantom().truth)
    before = stamps(out)
    with pytest.raises(rv.InputError, match="has been edited"):
        rv.run_batch(files, out, measure=rv.MeasureSettings())
    assert not rv.run_batch(files, out).failed and stamps(out) == before


def test_only_paired_labels_are_passed_over(eye, tmp_path):
    for name in ("images/a.png", "GT/b.png", "c.png", "d_AH.png"):
        save(tmp_path / "in" / name, eye.image)
    for name in ("labels/a.png", "c_1stHO.png"):
        save(tmp_path / "in" / name, eye.truth)
    assert str(rv.run_batch(tmp_path / "in", tmp_path / "out")).endswith(
        "4 segmented, 0 already done, 0 failed, 2 label files passed over"
    )


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_an_interrupted_batch_is_finished(study, tmp_path, stop):
    out = tmp_path / "out"
    command = [sys.executable, "-m", "retinal_vessels", "segment", study, "-o", out]
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # background jobs do not
    with subprocess.Popen(
        command, start_new_session=True, stderr=subprocess.DEVNULL, preexec_fn=hear_ctrl_c
    ) as running:
        while len(stamps(out)) < 3 and running.poll() is None:
            time.sleep(0.01)
        os.killpg(running.pid, getattr(signal, stop))
    result = rv.run_batch(study, out)
    assert 0 < result.reused < 8 and not result.failed
    assert len(stamps(out)) == 8 and not list(out.rglob("*partial"))


def test_a_full_disk_leaves_no_half_result(study, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("retinal_vessels.io.results.encode_jpeg", full)
        assert "No space" in rv.run_batch(study / "0.png", tmp_path / "out").failed[0].message
    assert not stamps(tmp_path / "out")
    assert not rv.run_batch(study / "0.png", tmp_path / "out").failed


def test_a_dying_worker_costs_one_item():
    def task(item):
        return partial(os._exit, 1) if item == 2 else partial(abs, -item)

    assert dict(filter(None, run_locally([1, 2, 3, 4], task, 2, 1))) == {1: 1, 2: None, 3: 3, 4: 4}


def test_cluster_gives_the_same_masks_though_a_worker_is_killed(study, tmp_path):
    pytest.importorskip("distributed")
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        file,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    start = partial(subprocess.Popen, stderr=subprocess.DEVNULL, cwd=tmp_path)
    processes = [start([*dask, "scheduler", "--port", "0", *common])]
    processes += [start([*dask, "worker", "--no-nanny", "--nthreads", "1", *common]) for _ in "ab"]

    def kill_one(fraction, message):
        if fraction > 0.2:
            processes[1].kill()

    try:
        rv.run_batch(study, tmp_path / "local", workers=2)
        deadline = time.monotonic() + 60
        while not (file.exists() and file.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        result = rv.run_batch(study, tmp_path / "cluster", scheduler=address, progress=kill_one)
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert not result.failed
    for index in range(8):
        expected = rv.segment(study / f"{index}.png").mask
        for run in ("local", "cluster"):
            assert np.array_equal(rv.read_mask(tmp_path / run / f"{index}_vessels.png"), expected)


@pytest.mark.parametrize(
    "text",
    [
        "file,x,y,radius\na.png,1.5,2,3\n",
        "\ufeffDiscs\r\n\r\nFile; Y; X; Radius\r\na;2;1,5;3\r\n;;;\r\n",
    ],
)
def test_disc_tables(text, tmp_path):
    (tmp_path / "d.csv").write_bytes(text.encode())
    discs = read_discs(tmp_path / "d.csv")
    assert match_discs(discs, ["sub/a_vessels.png", "b.png"]) == {"sub/a_vessels.png": (2, 1.5, 3)}
    for files, message in ((["1/a.png", "2/a.png"], "Give its path"), (["b.png"], "No row")):
        with pytest.raises(rv.InputError, match=message):
            match_discs(discs, files)
