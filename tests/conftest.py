import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from phantoms import phantom, write_drive

from retinal_vessels.quality import api as grading

_USABLE_FROM = grading.USABLE_FROM
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.getenv("RETINAL_VESSELS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RETINAL_VESSELS_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("RETINAL_VESSELS_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session", autouse=True)
def _nothing_is_rejected():
    """The drawn photographs are small, for speed, so the grade would keep their numbers empty.

    This holds in the tests' own process only. Another process needs ``--overrule``.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grading, "USABLE_FROM", 0)
        yield


@pytest.fixture
def real_grades(monkeypatch):
    """Reject poor photographs, as the product does."""
    monkeypatch.setattr(grading, "USABLE_FROM", _USABLE_FROM)


@pytest.fixture
def eye():
    return phantom()


@pytest.fixture(scope="session")
def drive(tmp_path_factory):
    return write_drive(tmp_path_factory.mktemp("data") / "DRIVE")


@pytest.fixture
def cli():
    """Run the command line as a process, and check its exit status."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "retinal_vessels", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, encoding="utf-8")
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run
