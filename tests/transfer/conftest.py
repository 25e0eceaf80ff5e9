import pytest

from tests.support.product import Signet
from tests.transfer.machines import git


@pytest.fixture
def another(home):
    """Makes further workspaces, each with a project folder of its own, as on another machine."""
    made = []

    def make(name):
        made.append(Signet(home / name / ".agents", home / name / "app"))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def remote(home):
    git(home, "init", "--bare", "remote.git")
    return home / "remote.git"


@pytest.fixture
def machine(another, remote):
    """A machine with its own clone of one project, which syncs only when asked."""

    def make(name):
        signet = another(name)
        git(signet.project, "init")
        git(signet.project, "remote", "add", "origin", "git@example.com:team/app.git")
        signet.configure("sync.interval_seconds", 0)
        signet.person = signet.client(person=True)
        signet.person.call("sync", remote=str(remote))
        return signet

    return make
