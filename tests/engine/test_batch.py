import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from itertools import islice

import numpy as np
import psutil
import pytest
from phantoms import phantom, save
from studies import MODULE, rows, stamps

import retinal_vessels as rv
from retinal_vessels.study.jobs.cluster import run_on_cluster
from retinal_vessels.study.jobs.workers import run_locally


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
    assert "zbad.png" in report and "a&amp;amp;&#39;b.png" in report
    assert (out / "results.csv").read_bytes().startswith(b"\xef\xbb\xbffile,status,message,")
    assert report.count("data:image/jpeg") == 5


def test_only_changed_or_missing_results_are_done_again(study, tmp_path):
    out = tmp_path / "out"
    rv.run_batch(study, out)
    before = stamps(out)
    save(study / "0.png", phantom(1).image)
    (study / "1.png").touch()
    (out / "2_fov.png").unlink()
    (study / "3.png").write_text("damaged")
    assert str(rv.run_batch(study, out)) == "1 segmented, 6 already done, 1 failed"
    assert {path.name[0] for path in before if stamps(out).get(path) != before[path]} == set("03")
    assert not (out / "3_vessels.png").exists() and (out / "2_fov.png").exists()
    assert rv.run_batch(study.rename(tmp_path / "moved"), out).reused == 7


def test_a_photograph_keeps_its_model_until_another_is_given_and_each_row_says_which(
    study, tmp_path
):
    out = tmp_path / "out"
    rv.run_batch(study / "[01].png", out, "fcm", workers=1)
    assert rv.run_batch(study / "[012].png", out).reused == 2
    assert rv.run_batch(study / "0.png", out, "default", threshold=0.6).reused == 0
    assert [row["model"].split()[0] for row in rows(out).values()] == ["network", "fcm", "fcm"]
    expected = rv.segment(study / "0.png", threshold=0.6).mask
    assert np.array_equal(rv.read_mask(out / "0_vessels.png"), expected)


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
    assert list(rows(tmp_path / "out")) == ["1/a.png", "a.png"]


def test_one_eye_is_counted_once_through_a_link_a_copy_or_another_root(eye, tmp_path):
    save(tmp_path / "study/p1/OD.png", eye.image)
    (tmp_path / "link").symlink_to(tmp_path / "study")
    shutil.copytree(tmp_path / "study", tmp_path / "copy")
    for inputs in (["study/p1"], ["study"], ["link"], ["link/p1", "study/p1"], ["copy"]):
        rv.run_batch([tmp_path / name for name in inputs], tmp_path / "out")
        assert len(rows(tmp_path / "out")) == 1
    assert list(rows(tmp_path / "out")) == ["p1/OD.png"]


def test_rows_outlive_their_overlays_and_photographs(study, tmp_path):
    out = tmp_path / "out"
    rv.run_batch(study / "0.png", out)
    before = rows(out)["0.png"]
    (out / "0_overlay.jpg").unlink()
    (study / "0.png").unlink()
    rv.run_batch([study / "1.png", study / "typo.png"], out)
    assert rows(out)["0.png"] == before and "does not exist" in rows(out)["typo.png"]["message"]
    assert str(tmp_path) not in (out / "results.csv").read_text("utf-8")
    assert not rv.run_batch([study / "0.png", study / "1.png"], out).failed
    assert list(rows(out)) == ["0.png", "1.png"]


def test_a_second_batch_in_the_folder_is_refused(study, tmp_path):
    refusals = []

    def start_another(fraction, message):
        if fraction == 1:
            with pytest.raises(rv.InputError, match="Another batch") as refusal:
                rv.run_batch(study / "1.png", tmp_path / "out", "fcm")
            refusals.append(refusal)

    rv.run_batch(study / "0.png", tmp_path / "out", progress=start_another)
    assert refusals and list(rows(tmp_path / "out")) == ["0.png"]


def test_a_table_that_is_open_in_excel_costs_no_work(study, tmp_path, monkeypatch):
    out, replace = tmp_path / "out", os.replace

    def locked(source, target):
        if str(target).endswith("results.csv"):
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"results\.csv.*close it"):
        patch.setattr(os, "replace", locked)
        rv.run_batch(study / "0.png", out)
    assert "0.png" in (out / "report.html").read_text("utf-8")
    assert rv.run_batch(study / "0.png", out).reused == 1 and rows(out)["0.png"]["status"] == "ok"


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
    command = [*MODULE, "segment", study, "-o", out]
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


def test_a_full_disk_fails_the_row_until_there_is_room(study, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("retinal_vessels.study.storage.result_files.atomic_write", full)
        assert "No space" in rv.run_batch(study / "0.png", tmp_path / "out").failed[0].message
    assert not stamps(tmp_path / "out")
    assert not rv.run_batch(study / "0.png", tmp_path / "out").failed
    assert len(list((tmp_path / "out").glob("0_*"))) == 4


def test_cores_are_counted_within_a_quota():
    script = "from retinal_vessels.threads import thread_count; print(thread_count())"
    quota = "import loky.backend.context as c; c._cpu_count_cgroup = lambda cores: 1; "
    assert int(subprocess.check_output([sys.executable, "-c", quota + script])) == 1


@pytest.mark.skipif(os.name != "posix", reason="counts file descriptors")
def test_workers_take_two_file_descriptors_each_and_end_with_their_parent():
    script = """
import os, psutil, sys
from retinal_vessels.study.jobs.workers import run_locally
list(run_locally([1], lambda item: os.getpid, 1, 1))
before, pids = psutil.Process().num_fds(), []
for outcome in run_locally(range(4), lambda item: os.getpid, 4, 1):
    if outcome and len(pids := [*pids, outcome[1]]) == 4:
        print(psutil.Process().num_fds() - before, *pids, flush=True)
        os._exit(0)
"""
    descriptors, *pids = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert descriptors <= 2 * 4 and len(set(pids)) == 4  # the output ends when they all have


def test_a_dying_worker_costs_one_item():
    def task(item):
        return partial(os._exit, 1) if item == 2 else partial(abs, -item)

    assert dict(filter(None, run_locally([1, 2, 3, 4], task, 2, 1))) == {1: 1, 2: None, 3: 3, 4: 4}


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler with two workers, which are started again when they die."""
    pytest.importorskip("distributed")
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    start = partial(subprocess.Popen, stderr=subprocess.DEVNULL, cwd=tmp_path)
    processes = [
        start([*dask, "scheduler", "--port", "0", *common]),
        start([*dask, "worker", "--nworkers", "2", "--nthreads", "1", *common]),
    ]
    deadline = time.monotonic() + 60
    while not (file.exists() and file.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.1)
    yield json.loads(file.read_text())["address"]
    for process in processes:
        children = psutil.Process(process.pid).children(recursive=True)
        for one in (process, *children):
            one.kill()
        process.wait()


def test_a_cluster_gives_the_same_masks_and_a_death_there_costs_one_item(study, tmp_path, cluster):
    assert not rv.run_batch(study / "[0-3].png", tmp_path / "out", scheduler=cluster).failed
    for index in range(4):
        expected = rv.segment(study / f"{index}.png").mask
        assert np.array_equal(rv.read_mask(tmp_path / f"out/{index}_vessels.png"), expected)

    def task(item):  # making a folder fails if it is done twice
        return partial(os._exit, 1) if item == 2 else lambda: os.mkdir(tmp_path / f"{item}") or item  # noqa: PTH102

    outcomes = dict(filter(None, run_on_cluster(range(1, 7), task, cluster)))
    assert outcomes == {1: 1, 2: None, 3: 3, 4: 4, 5: 5, 6: 6}


def test_a_cluster_that_scales_from_no_workers_starts():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", **options) as local:
        local.adapt(minimum=0, maximum=2, interval="50ms")
        outcomes = run_on_cluster(
            [1, 2, 3], lambda item: partial(abs, -item), local.scheduler_address
        )
        assert dict(filter(None, islice(outcomes, 1500))) == {1: 1, 2: 2, 3: 3}
        outcomes.close()
