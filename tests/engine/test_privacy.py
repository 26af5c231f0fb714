"""No process of ours lets ONNX Runtime report to its maker."""

import os
import subprocess
import sys

from phantoms import phantom, save

# Each process notes the switch at the moment when it first asks for ONNX Runtime.
WITNESS = """
import os, sys

class Witness:
    def find_spec(self, name, path=None, target=None):
        if name == "onnxruntime":
            with open(os.path.join(os.environ["WITNESS"], str(os.getpid())), "w") as note:
                note.write(os.environ.get("ORT_DISABLE_TELEMETRY", "unset"))

sys.meta_path.insert(0, Witness())
"""


def test_the_tests_own_process_is_silent():
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_batch_and_its_workers_switch_telemetry_off_before_it_loads(tmp_path):
    for seed in range(2):
        save(tmp_path / f"in/{seed}.png", phantom(seed).image)
    notes, home, site = (tmp_path / name for name in ("notes", "home", "site"))
    for folder in (notes, home, site):
        folder.mkdir()
    (site / "sitecustomize.py").write_text(WITNESS)
    unset = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI", "GITHUB_ACTIONS")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    path = os.pathsep.join([str(site), *sys.path])
    environment |= {"HOME": str(home), "WITNESS": str(notes), "PYTHONPATH": path}
    command = ["-m", "retinal_vessels", "segment", "in", "-o", "out", "--workers", "2"]
    subprocess.run([sys.executable, *command], cwd=tmp_path, env=environment, check=True)
    assert {note.read_text() for note in notes.iterdir()} == {"1"}
    assert not list(home.rglob("Microsoft"))
