import pytest

from tests.support.product import Signet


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
