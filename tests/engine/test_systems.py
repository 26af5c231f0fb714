"""What differs on Windows and macOS, as far as it can be imitated here."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from phantoms import phantom, save
from studies import rows

import retinal_vessels as rv
from retinal_vessels.cli import run, view
from retinal_vessels.io import windows
from retinal_vessels.io.files import atomic_write
from retinal_vessels.networks import runtime


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr(windows, "IS_WINDOWS", True)


@pytest.mark.parametrize(("refusals", "content"), [(2, b"new"), (99, b"old")])
def test_an_open_file_is_replaced_once_it_is_closed(refusals, content, tmp_path, monkeypatch):
    file, real, left = tmp_path / "results.csv", Path.replace, iter(range(refusals))
    file.write_bytes(b"old")

    def replace(new, old):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        real(new, old)

    monkeypatch.setattr(Path, "replace", replace)
    try:
        with atomic_write(file) as stream:
            stream.write(b"new")
    except PermissionError as error:
        assert "open in Excel" in error.strerror
    assert file.read_bytes() == content and list(tmp_path.iterdir()) == [file]


def test_a_path_that_is_too_long_is_named_as_the_cause(on_windows, tmp_path, monkeypatch):
    file = tmp_path / ("a" * 120) / ("b" * 120) / "eye.png"
    with pytest.raises(rv.InputError, match="Windows allows 259"):
        rv.read_image(file)

    def refuse(*arguments, **options):
        raise FileNotFoundError(2, "The system cannot find the path specified")

    monkeypatch.setattr(Path, "mkdir", refuse)
    with pytest.raises(OSError, match="Windows allows 259"), atomic_write(file):
        pass


def test_names_that_windows_forbids_or_cannot_tell_apart_get_files_of_their_own(
    on_windows, tmp_path
):
    names = ["a:b.png", "a?b.png", "Eye.png", "eye.png", "dr./1.png"]
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for seed, name in enumerate(names):
            image = save(tmp_path / "one.png", phantom(seed).image)
            archive.writestr(name, image.read_bytes())
    assert not rv.run_batch(tmp_path / "in.zip", tmp_path / "out", workers=1).failed
    masks = [row["mask"] for row in rows(tmp_path / "out").values()]
    assert len({mask.lower() for mask in masks}) == len(names)
    assert not [mask for mask in masks if ":" in mask or "?" in mask or "./" in mask]


def test_a_script_without_a_main_guard_runs_once_on_spawned_workers(tmp_path):
    for seed in range(2):
        save(tmp_path / f"in/{seed}.png", phantom(seed).image)
    (tmp_path / "script.py").write_text(
        "import multiprocessing, retinal_vessels as rv\n"
        "multiprocessing.set_start_method('spawn')\n"
        "print(len(rv.run_batch('in', 'out', workers=2).failed))\n"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.split() == ["0"] and len(rows(tmp_path / "out")) == 2


@pytest.mark.parametrize("encoding", ["cp932", "cp1252"])
def test_a_console_that_is_not_utf_8_shows_help_and_any_name(encoding, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "retinal_vessels", *arguments]
        settings = {**os.environ, "PYTHONIOENCODING": encoding}
        return subprocess.run(command, capture_output=True, cwd=tmp_path, env=settings)

    assert run("segment", "--help").returncode == 0
    save(tmp_path / "eye.png", phantom().image)
    done = run("segment", "eye.png", "-o", "\N{HANGUL SYLLABLE NUN}")
    assert done.returncode == 0 and b"\\ub208" in done.stdout


def test_onnx_runtime_failing_after_qt_names_the_cause(monkeypatch):
    def fail(name):
        raise ImportError("DLL load failed while importing onnxruntime_pybind11_state")

    monkeypatch.setattr(runtime, "import_module", fail)
    with pytest.raises(rv.InputError, match=r"PyQt6 up to 6\.10"):
        runtime.import_onnxruntime()


def test_the_viewer_command_loads_onnx_runtime_before_qt(monkeypatch):
    order = []
    launch = SimpleNamespace(show_path=lambda *arguments, **options: order.append("viewer"))

    def load_runtime(name):
        order.append(name)
        monkeypatch.setitem(sys.modules, "retinal_vessels.plugin.launch", launch)

    monkeypatch.setitem(sys.modules, "retinal_vessels.plugin.launch", None)  # cannot be imported
    monkeypatch.setattr(runtime, "import_module", load_runtime)
    monkeypatch.setattr(view, "why_no_viewer", str)
    run(["view"])
    assert order == ["onnxruntime", "viewer"]
