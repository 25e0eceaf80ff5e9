"""What is kept in memory follows the store, whatever goes wrong around a commit."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from signet_store.records import Entry, Evidence, Passage
from signet_store.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store.duckdb", tmp_path / "backups")) as opened:
        yield opened


def entry(name):
    now = datetime.now(UTC)
    who = {"kind": "memory", "origin": "agent", "agent": "default"}
    evidence = Evidence(id=name, content=name, recorded_at=now, occurred_at=now, **who)
    return Entry(evidence, [Passage(start=0, stop=len(name))])


def test_a_listener_that_fails_does_not_keep_a_committed_change_from_the_catalog(store):
    store.evidence.add([entry("old")])
    store.evidence.on_added.append(lambda entries: 1 / 0)

    with pytest.raises(ZeroDivisionError), store.transaction():
        store.evidence.add([entry("new")])
        store.evidence.update([0], state="forgotten")

    assert [store.catalog.label("state", row) for row in (0, 1)] == ["forgotten", "active"]


def test_a_project_can_be_found_while_the_projects_are_being_read_again(store, monkeypatch):
    store.projects.save("p_1", "app", ["name:app"])
    rows, found = store.database.rows, []

    def looking(*query):
        found.append(store.projects.find("p_1"))
        return rows(*query)

    monkeypatch.setattr(store.database, "rows", looking)
    store.projects.set_excluded(store.projects.find("p_1"), True)

    assert {project and project.name for project in found} == {"app"}
