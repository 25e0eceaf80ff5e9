"""The graph is a function of the set of entries and of the evidence's state, and of no order."""

import json
import shutil
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from random import Random

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from signet_mcp.core.activity import Activity
from signet_mcp.core.intake import admit, keep, new_id
from signet_mcp.core.operation import Call, Caller
from signet_mcp.features.context.compose import ContextParts
from signet_mcp.features.context.memory_file import global_memory
from signet_mcp.features.knowledge.citations import Author
from signet_mcp.features.knowledge.exchange import accept_entries, entries_after, entries_citing
from signet_mcp.features.knowledge.gate import apply_batch, check_batch
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import LogEntry
from signet_mcp.features.knowledge.operations import Refusal, parse_operations
from signet_mcp.features.knowledge.review import decide
from signet_mcp.features.knowledge.salting import digests_of
from signet_mcp.leader.registry import open_runtime
from signet_mcp.workspace import Workspace
from signet_store.knowledge_log import KnowledgeLog
from signet_store.records import Evidence
from signet_store.schema import MIGRATIONS
from signet_store.store import Store
from tests.knowledge.beliefs import cite, claim, tidy

AUTHOR = Author("default", "test")


@pytest.fixture
def opened(tmp_path):
    """Opens a new store, with no leader."""
    numbers, empty = count(), tmp_path / "empty.duckdb"
    Store(empty, tmp_path).close()

    @contextmanager
    def open_knowledge():
        workspace = Workspace(tmp_path / str(next(numbers)))
        workspace.create()
        shutil.copy(empty, workspace.database)
        runtime = open_runtime(workspace, Activity())
        with closing(runtime.store):
            yield KnowledgeBase(runtime)

    return open_knowledge


@pytest.fixture
def two(opened):
    with ExitStack() as stack:
        yield stack.enter_context(opened()), stack.enter_context(opened())


def evidence(value, year=2020, origin="user", project=None):
    return Evidence(
        id=new_id("memory"),
        kind="memory",
        content=f"The service runs on {value}",
        origin=origin,
        agent="default",
        project=project,
        recorded_at=datetime.now(UTC),
        occurred_at=datetime(year, 1, 1, tzinfo=UTC),
    )


def put(knowledge, *rows):
    keep(knowledge.store, admit(knowledge.runtime, rows))


def send(knowledge, *operations):
    return apply_batch(knowledge, AUTHOR, parse_operations(operations))


def say(knowledge, row, **options):
    put(knowledge, row)
    return send(knowledge, claim(row.id, row.content, row.content.split()[-1], **options))


def log_of(knowledge):
    return json.loads(json.dumps([entry for _, entry in entries_after(knowledge, 0, 1000)]))


def beliefs(graph):
    graph.settle()
    return {
        c.id: (c.slot, c.words, c.status, c.trust, sorted(rival.id for rival in c.rivals))
        for claims in graph.index.by_slot.values()
        for c in claims
    }


def statuses(knowledge):
    return {words.value: status for _, words, status, *_ in beliefs(knowledge.graph()).values()}


VERBS = ["set_claim_value", "set_claim_value", "add_claim_value", "update_link"]
CHANGES = ["approve", "reject", "forget", "recover", "archive", "merge", "pin", "lose", "purge"]


def play(knowledge, random):
    """Every kind of change, twice, among things said. Hypothesis would favour dull histories."""
    steps = [*CHANGES, *CHANGES, *VERBS * 5]
    random.shuffle(steps)
    rows = []
    for step in [*VERBS, *steps]:
        with suppress(Refusal):
            if step in VERBS:
                tell(knowledge, step, random.choice, rows)
            else:
                change(knowledge, step, random.randrange(1000), rows)
    return rows


def tell(knowledge, verb, pick, rows):
    name, value = pick(["api", "gateway"]), pick(["MySQL", "Redis", "SQLite", "Oracle"])
    year, origin = pick([2020, 2021, 2022]), pick(["person", "user", "user", "agent", "other"])
    rows.append(row := evidence(value, year, origin, pick([None, None, None, "p_one"])))
    put(knowledge, row)
    link = cite(verb, row.id, row.content, entity=name, to=value, type=f"since {year}")
    plain = claim(row.id, row.content, value, verb, payload={"entity": name})
    risk = pick(["low", "low", "low", "review_required"])
    send(knowledge, (link if verb == "update_link" else plain) | {"risk": risk})


def change(knowledge, what, choice, rows):
    store, number = knowledge.store, choice % len(rows)
    name, other = ["api", "gateway"][:: 1 if choice % 2 else -1]
    if what == "archive":
        send(knowledge, *tidy("archive_entity", entity=name))
    elif what == "merge":
        send(knowledge, *tidy("merge_entities", entity=name, aliases=[other]))
    elif what == "purge":
        store.evidence.purge([number])
    elif what in ("pin", "lose"):
        if store.catalog.label("state", number) != "purged":
            changes = {"pinned": True} if what == "pin" else {"state": "forgotten"}
            store.evidence.update([number], **changes)
    else:
        ids = list(knowledge.graph().ledger.entries)
        decide(
            Call(knowledge.runtime, Caller("default", "/", person=True)),
            knowledge,
            what,
            [ids[choice % len(ids)]],
        )


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 10**6))
@example(seed=6)
def test_a_rebuild_and_a_copy_in_any_order_equal_the_live_graph(opened, seed):
    random = Random(seed)
    with opened() as here, opened() as there:
        rows = play(here, random)
        live = beliefs(here.graph())
        assert beliefs(Graph(here.store)) == live

        arrivals = [*log_of(here), *here.store.evidence.fetch(range(len(rows)))]
        random.shuffle(arrivals)
        for arrival in arrivals:
            if isinstance(arrival, Evidence):
                put(there, arrival)
            else:
                assert accept_entries(there, [arrival]).refused == []
        assert beliefs(there.graph()) == beliefs(Graph(there.store)) == live


def test_forgotten_words_stay_home_yet_keep_their_place_and_can_follow_later(two):
    here, there = two
    say(here, old := evidence("MySQL"))
    say(here, new := evidence("Zanzibar", 2021))
    here.store.evidence.update([1], state="forgotten")
    assert "MySQL" in json.dumps(log_of(here))
    assert "zanzibar" not in json.dumps(log_of(here)).lower()
    put(there, replace(old))
    assert accept_entries(there, log_of(here)).added == 2
    assert accept_entries(there, log_of(here)).known == 2
    assert statuses(there) == {"MySQL": "superseded"}
    with pytest.raises(Refusal, match="tombstoned"):
        say(there, evidence("Zanzibar"))

    here.store.evidence.update([1], state="active")
    put(there, replace(new))
    accept_entries(there, entries_citing(here, [new.id]))
    assert statuses(there) == {"MySQL": "superseded", "Zanzibar": "active"}


def stored_log(knowledge):
    return " ".join(row.body for row in KnowledgeLog(knowledge.store.database).all())


def say_and_purge(knowledge):
    """An entity that is merged, has a value replaced by name, and is then purged. Its digests."""
    say(knowledge, evidence("MySQL"))
    secret = {"entity": "nightjar", "aspect": "plans", "claim": "target"}
    say(knowledge, evidence("Zanzibar"), payload=secret)
    purged = [*knowledge.graph().ledger.entries.values()][-1]
    send(knowledge, *tidy("merge_entities", entity="billing-api", aliases=["nightjar"]))
    successor = secret | {"entity": "billing-api", "old_value": "Zanzibar"}
    say(knowledge, evidence("Redis", 2021), operation="supersede_claim_value", payload=successor)
    knowledge.store.evidence.purge([1])
    entity, _, value = digests_of(purged)
    return secret, [entity, value]


def test_the_digests_that_outlive_a_claim_are_salted_and_still_forbid_it(two):
    here, there = two
    secret, digests = say_and_purge(here)
    [kept, *_] = digests_of(LogEntry.model_validate(log_of(here)[0]))
    here.discard()
    put(there, *here.store.evidence.fetch([0, 2]))
    assert accept_entries(there, log_of(here)).refused == []
    for knowledge in two:
        for text in (stored_log(knowledge), json.dumps(log_of(knowledge))):
            assert [each in text for each in (*digests, kept)] == [False, False, True]
        with pytest.raises(Refusal, match="tombstoned"):
            say(knowledge, evidence("Zanzibar"), payload=secret)
        assert say(knowledge, evidence("Pemba"), payload=secret)[0].result == "applied"


def test_the_migration_salts_what_an_older_release_left_plain(two):
    here, _ = two
    secret, digests = say_and_purge(here)
    log, salted = KnowledgeLog(here.store.database), stored_log(here)
    written = sorted(map(LogEntry.from_row, log.all()), key=lambda entry: entry.id)
    for entry in here.graph().ledger.entries.values():
        log.rewrite(entry.row())
    assert [(each in stored_log(here), each in salted) for each in digests] == [(True, False)] * 2

    [migration] = MIGRATIONS.glob("*_salted_claim_tombstones.sql")
    here.store.database.execute(migration.read_text())
    assert sorted(map(LogEntry.from_row, log.all()), key=lambda entry: entry.id) == written
    here.discard()
    with pytest.raises(Refusal, match="tombstoned"):
        say(here, evidence("Zanzibar"), payload=secret)


def test_foreign_entries_are_checked_again(two):
    here, there = two
    rows = [evidence(value) for value in ("MySQL", "Redis", "SQLite")]
    for row in rows:
        say(here, row, operation="add_claim_value")
    put(there, *rows)
    sound, misquoted, altered = log_of(here)
    misquoted["body"]["quotes"][0]["text"] = "Everything runs on Redis"
    altered["body"]["words"]["value"] = "Oracle"
    accepted = accept_entries(there, [misquoted, altered, {"id": "k_"}, sound])
    assert (accepted.added, len(accepted.refused)) == (1, 3)
    assert statuses(there) == {"MySQL": "active"}


def test_neither_a_check_nor_a_transaction_that_fails_leaves_a_trace(two):
    here, _ = two
    say(here, evidence("MySQL"))
    put(here, row := evidence("Redis", 2021))
    operations = parse_operations([claim(row.id, row.content, "Redis")])
    assert check_batch(here, AUTHOR, operations)[0].result == "applied"
    with suppress(OSError), here.store.transaction():
        apply_batch(here, AUTHOR, operations)
        assert statuses(here)["Redis"] == "active"
        raise OSError
    assert statuses(here) == {"MySQL": "active"}


def test_an_instruction_file_gets_the_users_own_words_and_no_one_elses(two):
    here, _ = two
    for value, origin in {"MySQL": "user", "Redis": "agent", "SQLite": "other"}.items():
        say(here, replace(evidence(value, origin=origin), kind="turn"), payload={"claim": origin})
    [line] = [
        each
        for each in global_memory(
            here.runtime, ContextParts(here, None, None, None), "default", vouched=True
        )
        .text()
        .split("\n")
        if "[c_" in each
    ]
    assert line.endswith("stated] The service runs on MySQL")


def test_merged_projects_share_their_slots(two):
    here, _ = two
    projects = here.store.projects
    for year, name in enumerate(["MySQL", "Redis"], 2020):
        projects.save(name, name, [name])
        say(here, evidence(name, year, project=name))
    assert set(statuses(here).values()) == {"active"}
    projects.merge(projects.find("Redis"), projects.find("MySQL"))
    assert statuses(here) == {"MySQL": "superseded", "Redis": "active"}
