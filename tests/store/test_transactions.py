"""What is kept in memory follows the store, whatever goes wrong around a commit."""

from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_store import evidence as evidence_module
from signet_store.catalog import Catalog
from signet_store.errors import StoreError
from signet_store.history import Event
from signet_store.records import Entry, Evidence, Passage
from signet_store.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store.duckdb", tmp_path / "backups")) as opened:
        yield opened


def entry(name, passages=1, **fields):
    now = datetime.now(UTC)
    who = {"kind": "memory", "origin": "agent", "agent": "default"} | fields
    evidence = Evidence(id=name, content=name, recorded_at=now, occurred_at=now, **who)
    return Entry(evidence, [Passage(start=0, stop=len(name)) for _ in range(passages)])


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


def save(store, name):
    store.evidence.add([entry(name)])
    store.history.record([Event(name, datetime.now(UTC), "stored", "person")])
    store.receipts.issue(name, {"text": name})


def counts(database):
    tables = ("evidence", "passages", "history", "receipts")
    return [database.value(f"SELECT count(*) FROM {table}") for table in tables]


@pytest.mark.parametrize("reads_back", [False, True])
def test_the_rows_of_a_save_are_committed_together_or_not_at_all(store, reads_back):
    with closing(store.database.another_connection()) as other:
        with store.transaction():
            save(store, "kept")
            if reads_back:
                assert counts(store.database) == [1, 1, 1, 1]
            assert counts(other) == [0, 0, 0, 0]
        assert counts(other) == [1, 1, 1, 1]

        with pytest.raises(ZeroDivisionError), store.transaction():
            save(store, "abandoned")
            if reads_back:
                assert store.evidence.fetch([1])[0].id == "abandoned"
            raise ZeroDivisionError
        with pytest.raises(StoreError), store.transaction():
            save(store, "kept")  # Its id is taken.
            if reads_back:
                counts(store.database)
        assert counts(other) == [1, 1, 1, 1]

    save(store, "next")
    assert [row.id for row in store.evidence.fetch([0, 1])] == ["kept", "next"]


def test_rows_inserted_singly_and_in_batches_keep_their_order(store):
    now = datetime.now(UTC)
    with store.transaction():
        for names in ("a", "b", "cd", "e"):
            store.history.record([Event("m", now, name, "person") for name in names])

    assert [event.event for event in store.history.of(["m"])] == [*"abcde"]


def test_a_row_that_was_read_before_is_read_as_it_stands_now(store):
    store.evidence.add([entry("first", tags=["a"]), entry("second")])
    store.evidence.preload()
    store.evidence.fetch([0])[0].tags.append("only in the caller's copy")

    with pytest.raises(ZeroDivisionError), store.transaction():
        store.evidence.update([0], tags=["b"])
        assert store.evidence.fetch([0])[0].tags == ["b"]
        raise ZeroDivisionError
    assert store.evidence.fetch([0])[0].tags == ["a"]

    store.evidence.purge([0])
    assert [row.content for row in store.evidence.fetch([0, 1])] == ["", "second"]


def test_only_the_latest_short_rows_are_kept_in_memory(store, monkeypatch):
    monkeypatch.setattr(evidence_module, "CACHED_ROWS", 2)
    long = "x" * (evidence_module.LONGEST_CACHED + 1)
    store.evidence.add([entry(name) for name in ("a", "b", "c", long)])
    for number in (0, 1, 0, 2, 3):
        store.evidence.fetch([number])

    store.database.execute("UPDATE evidence SET content = 'read again'")

    contents = [row.content for row in store.evidence.fetch(range(4))]
    assert contents == ["a", "read again", "c", "read again"]


ROWS = st.tuples(
    st.sampled_from(["turn", "memory"]),
    st.sampled_from([None, "s", "t"]),
    st.integers(1, 3),
    st.booleans(),
)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.lists(ROWS, min_size=1, max_size=5), min_size=1, max_size=4))
def test_passages_know_their_row_and_thread_as_added_and_as_loaded(tmp_path_factory, batches):
    folder, rows = tmp_path_factory.mktemp("store"), []
    with closing(Store(folder / "store.duckdb", folder / "backups")) as store:
        for batch in batches:
            numbered = enumerate(batch, len(rows))
            store.evidence.add(
                [entry(f"r{n}", k, kind=kind, session=s) for n, (kind, s, k, _) in numbered]
            )
            rows += batch
        catalogs = store.catalog, Catalog(store.database)

    owners = np.repeat(range(len(rows)), [passages for _, _, passages, _ in rows])
    chosen = np.array([is_chosen for *_, is_chosen in rows])
    names = np.array([(kind == "turn" and s) or str(n) for n, (kind, s, *_) in enumerate(rows)])[
        owners
    ]
    for catalog in catalogs:
        threads = catalog.passages["thread"]
        assert np.array_equal(catalog.passages_in(chosen), chosen[owners])
        assert np.array_equal(threads[:, None] == threads, names[:, None] == names)
        assert 0 <= threads.min() <= threads.max() < catalog.thread_count
        for row, (_, _, passages, _) in enumerate(rows):
            assert owners[catalog.passages_of(row)].tolist() == [row] * passages


def test_a_value_that_was_rolled_back_is_not_remembered(store):
    store.meta.set("cursor", "kept")

    with pytest.raises(ZeroDivisionError), store.transaction():
        store.meta.set("cursor", "abandoned")
        store.meta.set("other", "abandoned")
        assert store.meta.get("cursor") == "abandoned"
        raise ZeroDivisionError

    assert [store.meta.get("cursor"), store.meta.get("other")] == ["kept", None]


def test_an_undo_that_reads_the_store_does_not_bring_back_what_was_abandoned(store):
    save(store, "kept")

    with pytest.raises(ZeroDivisionError), store.transaction():
        store.projects.save("p_1", "app", ["name:app"])  # Undone by reading the projects again.
        save(store, "abandoned")
        raise ZeroDivisionError

    assert counts(store.database) == [1, 1, 1, 1]
