"""Installs that need no network: they borrow this environment's dependencies, but not Signet."""

import shutil
import subprocess
import venv
from importlib.util import find_spec
from pathlib import Path

import hatchling
import pytest

from tests.conftest import REPOSITORY, clean_environment

OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}  # pip reads the last backwards.


def pytest_runtest_setup(item):
    if item.get_closest_marker("hnswlib") and not find_spec("hnswlib"):
        pytest.skip("hnswlib is not installed")


def make_environment(folder):
    """Returns its `bin` folder."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    # A folder named in a .pth file has its own .pth files ignored, an editable Signet's too.
    (packages / "borrowed.pth").write_text(f"{Path(hatchling.__file__).parents[1]}\n")
    return folder / "bin"


def install(programs, source):
    """In place of any Signet that the environment has, whose files are removed."""
    command = [programs / "python", "-m", "pip", "install", "--no-deps", "--force-reinstall"]
    environment = clean_environment(programs.parent) | OFFLINE
    done = subprocess.run([*command, source], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def checkout(tmp_path):
    """What a clone would hold if the work in progress were committed."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=REPOSITORY, text=True).split("\0")
    for name in names:
        if (REPOSITORY / name).is_file():
            (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, tmp_path / "checkout" / name)
    return tmp_path / "checkout"
