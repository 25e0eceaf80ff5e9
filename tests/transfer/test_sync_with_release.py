"""One machine has upgraded, and another has not yet."""

import json

import pytest

from tests.support.disk import files_holding
from tests.support.released import InstalledSignet
from tests.transfer.machines import git, sync

WORDING = "The old vendor contact was Quillfeather Logistics in Antwerp"
RULE = "Never run npm install in this project"


@pytest.fixture
def behind(another, released_programs, remote):
    """The release's commands on a workspace of their own, and today's on the same one."""
    upgraded = another("behind")
    old = InstalledSignet(released_programs, upgraded.workspace.root, upgraded.project)
    git(old.project, "init")
    git(old.project, "remote", "add", "origin", "git@example.com:team/app.git")
    old.configure("sync.interval_seconds", 0)
    old.json("sync", "init", remote)
    return old, upgraded


def entries(signet):
    records = map(json.loads, signet.run("export").stdout.splitlines())
    return {r["entry"]["id"]: r["entry"] for r in records if r["record"] == "operation"}


def test_the_release_loses_nothing_and_gets_what_it_dropped_once_upgraded(machine, behind):
    (old, upgraded), new = behind, machine("new")
    rule, gone = new.person.store(RULE), new.person.store(WORDING)
    words = {"entity": "app", "aspect": "rule", "claim": "install", "value": RULE}
    operation = {
        "operation": "set_claim_value",
        "payload": words | {"triggers": ["npm install"]},
        "evidence": [{"source_ref": rule, "quote": RULE}],
    }
    new.person.call("apply_ontology_ops", operations=[operation])
    theirs = old.json("remember", "Saved on the release")["id"]
    sync(new)
    old.json("sync")
    new.person.call("memory_erase", ids=[gone], reason="r")
    sync(new)
    old.json("forget", gone)  # Later than the erasure, which the release takes for the last word.
    old.json("sync")
    sync(new)
    old.json("sync")

    assert {each["id"] for each in old.json("list")["memories"]} == {rule, theirs}
    assert set(new.person.listed()) == {rule, theirs}
    assert 'npm install"]' not in json.dumps(entries(old))
    old.stop()
    assert files_holding(old, "Quillfeather") == [] != files_holding(old, "Saved on the release")

    upgraded.json("sync")

    assert entries(upgraded) == entries(new)
    assert ["npm install"] in [e["body"]["words"]["triggers"] for e in entries(upgraded).values()]
    assert set(upgraded.client().listed()) == {rule, theirs}


def test_a_tool_calls_details_are_filled_in_after_an_upgrade(machine, behind):
    (old, upgraded), new = behind, machine("new")
    turn = {
        "record": "evidence",
        "id": "t_aaaaaaaaaaaaaa",
        "kind": "turn",
        "content": "Bash: pytest -q",
        "role": "tool",
        "origin": "other",
        "agent": "default",
        "recorded_at": "2026-03-01T09:00:00Z",
        "occurred_at": "2026-03-01T09:00:00Z",
        "importance": 0.5,
        "action": {"kind": "command", "outcome": "failed", "exit_code": 2},
    }
    new.configure("sync.transcripts", True)
    new.person.call("log_import", records=[turn])
    sync(new)
    assert old.json("sync")["pulled"] == 1
    old.stop()
    assert '"exit_code":2' not in upgraded.run("export").stdout

    upgraded.json("sync")

    assert '"exit_code":2' in upgraded.run("export").stdout
