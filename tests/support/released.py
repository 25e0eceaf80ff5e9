"""The released code, taken from git's history and installed, for tests that run it.

def test_it(old_signet, signet):
    old_signet.json("remember", "Saved by the release")
    old_signet.stop()
    signet.json("list")  # The same workspace, under today's code.
"""

import shutil
import subprocess

import pytest

from tests.conftest import REPOSITORY, clean_environment
from tests.support.installing import install, make_environment
from tests.support.product import Signet

RELEASE = "86b7760"


class InstalledSignet(Signet):
    """Signet as some other environment has it. Its leader is the one that its commands start."""

    def __init__(self, programs, root, project):
        super().__init__(root, project)
        self.command = str(programs / "signet")

    def client(self, *_, **__):
        raise TypeError("A client in this process runs today's code. Use run, json or serve.")


@pytest.fixture(scope="session")
def released_source(tmp_path_factory):
    """A folder that holds the released commit's files."""
    folder = tmp_path_factory.mktemp("released")
    archive = folder / "source.tar"
    command = ["git", "-C", REPOSITORY, "archive", "--output", archive, RELEASE]
    if subprocess.run(command, env=clean_environment(folder)).returncode:
        pytest.skip(f"needs commit {RELEASE} in git's history: run `git fetch --unshallow`")
    shutil.unpack_archive(archive, folder / "source")
    return folder / "source"


@pytest.fixture(scope="session")
def released_programs(released_source, tmp_path_factory):
    """The `bin` folder of an environment that has the release. Tests share it: do not change it."""
    programs = make_environment(tmp_path_factory.mktemp("released-venv"))
    install(programs, released_source)
    return programs


@pytest.fixture
def old_signet(released_programs, signet):
    """The release, on the workspace of `signet`. Stop one's leader before using the other."""
    product = InstalledSignet(released_programs, signet.workspace.root, signet.project)
    yield product
    product.close()
