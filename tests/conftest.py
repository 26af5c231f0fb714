import os
from pathlib import Path

import pytest
from hypothesis import settings
from phantoms import phantom, write_drive
from processes import quick_process, run_command

from retinal_vessels.quality import api as grading
from retinal_vessels.quality import checks

_USABLE_FROM, _FIND_FLAWS = grading.USABLE_FROM, checks.find_flaws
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
    """The drawn photographs are small and lack a disc, so the grade would empty their numbers.

    This holds in the tests' own process only. Another process needs ``--overrule``.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grading, "USABLE_FROM", 0)
        patch.setattr(checks, "find_flaws", lambda _: [])
        yield


@pytest.fixture
def real_grades(monkeypatch):
    """Reject poor photographs, as the product does."""
    monkeypatch.setattr(grading, "USABLE_FROM", _USABLE_FROM)
    monkeypatch.setattr(checks, "find_flaws", _FIND_FLAWS)


@pytest.fixture(scope="session", autouse=True)
def _workers_start_quickly():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("loky.backend.process.LokyProcess", quick_process)
        yield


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
        ended, output, errors = run_command(list(map(str, arguments)))
        assert ended == status, output + errors
        assert "Traceback" not in errors
        return output + errors

    return run
