"""Erasing takes the bytes out of every file, and leaves the rest as it was."""

import gzip
import json
import shutil

import duckdb
import pytest

from signet_mcp.errors import SignetError
from signet_mcp.features.memory.eraser import Order, order_file, outcome_file
from tests.support.disk import files_holding
from tests.support.product import eventually

WORDING = 'Morgan has a "quokkapox" diagnosis and sees the clinic\non Fridays at nine'


def erase(client, *ids):
    return client.call("memory_erase", ids=list(ids), reason="asked to")


def edit_store(signet, *statements):
    signet.stop()
    with duckdb.connect(signet.workspace.database) as database:
        for sql, *parameters in statements:
            rows = database.execute(sql, parameters).fetchall()
    return rows


def test_the_wording_leaves_every_file_and_the_rest_stays(signet, agent):
    workspace = signet.workspace
    saved, kept = agent.store(WORDING, hints=["quokkapox"]), agent.store("Morgan likes tea")
    echo = signet.client("scout").store(f"Heard that {WORDING.upper()}. Bring biscuits.")
    agent.call("memory_modify", id=kept, importance=0.9, reason=f"unlike {WORDING}")
    edit_store(
        signet,
        ["CREATE TABLE later (name VARCHAR PRIMARY KEY, quotes VARCHAR[], payload VARCHAR)"],
        ["INSERT INTO later VALUES ('a', [?], ?)", WORDING[7:], json.dumps({"text": WORDING})],
        ["INSERT INTO later VALUES (?, [], NULL)", WORDING],
    )
    workspace.backups.mkdir(exist_ok=True)
    shutil.copy(workspace.database, workspace.backups / "it's old.duckdb")
    (workspace.backups / "notes.md").write_text(f"- {WORDING[:57]}…\n- Morgan likes tea\n")
    (workspace.memory / "log.jsonl").write_text(json.dumps({"content": WORDING}) + "\n{}\n")
    assert len(files_holding(signet, "quokkapox")) >= 4

    reply = signet.run("forget", saved, "--erase", "--reason", WORDING)

    assert "1 other row and 1 backup" in reply.stdout, reply.stderr
    assert "transcripts" in reply.stdout and "git history" in reply.stdout
    assert files_holding(signet, "quokkapox") == []
    assert {"memory/backups/it's old.duckdb", "memory/memories.duckdb"} <= set(
        files_holding(signet, "Morgan likes tea")
    )
    assert json.loads((workspace.memory / "log.jsonl").read_text().splitlines()[0])
    assert (agent.search("quokkapox"), agent.listed()) == ([], [echo, kept])
    assert (agent.search("tea")[0], agent.search("biscuits")[0]) == (kept, echo)
    events = agent.call("memory_history", id=saved)["events"]
    assert [event["event"] for event in events] == ["stored", "forgotten", "erased"]
    with pytest.raises(SignetError, match="forgotten"):
        agent.store(WORDING)
    assert edit_store(signet, ["SELECT name FROM later"]) == [("a",)]
    assert files_holding(signet, "quokkapox") == []


def test_vectors_go_too_and_the_others_still_answer(signet, agent, real_model):
    signet.use_model(real_model)
    kept, saved = agent.store("The cat sleeps on the sofa"), agent.store(WORDING)
    eventually(lambda: agent.call("status")["degraded"] == [])

    erase(agent, saved)

    eventually(lambda: agent.call("status")["degraded"] == [])
    assert agent.search("feline napping") == [kept]
    assert edit_store(signet, ["SELECT passage FROM embeddings"]) == [(0,)]


def test_short_wording_is_sought_inside_other_rows_only_if_distinctive(signet, agent):
    rare, common = agent.store("quokkapox positive"), agent.store("active")
    both = agent.store("An active case: Quokkapox positive, says the lab")

    erase(agent, rare, common)

    content = agent.call("memory_get", id=both)["content"]
    assert " ".join(content.split()) == "An active case: [erased] , says the lab"
    assert files_holding(signet, "quokkapox") == []


def test_wording_whose_row_was_already_purged_is_found_by_its_tombstone(signet, agent):
    saved, echo = agent.store(WORDING), agent.store(f"{WORDING}. Bring biscuits.")
    agent.call("memory_forget", ids=[saved], reason="r")
    edit_store(signet, ["UPDATE evidence SET forgotten_at = forgotten_at - to_days(31)"])
    eventually(lambda: agent.call("memory_history", id=saved)["events"][-1]["event"] == "purged")
    assert files_holding(signet, "quokkapox")

    assert erase(agent, saved)["other_rows"] == 1

    assert files_holding(signet, "quokkapox") == []
    assert agent.search("biscuits") == [echo]


def test_an_erasure_that_a_crash_cut_short_is_finished_by_the_next_leader(signet, agent):
    saved, kept = agent.store(WORDING), agent.store("Morgan likes tea")
    signet.stop()
    order_file(signet.workspace).write_text(Order(ids=[saved], texts=[WORDING]).model_dump_json())
    shutil.copy(signet.workspace.database, signet.workspace.memory / ".memories.duckdb.x.tmp")

    assert agent.listed() == [kept]
    assert files_holding(signet, "quokkapox") == []


def test_what_could_not_be_cleaned_is_named_and_left_alone(signet, agent):
    saved = agent.store(WORDING)
    (signet.workspace.root / "USER.md").write_text(WORDING)
    signet.workspace.backups.mkdir(exist_ok=True)
    (signet.workspace.backups / "damaged.duckdb").write_text(WORDING)

    backup, own = erase(agent, saved)["left"]

    assert "damaged.duckdb" in backup and "USER.md" in own
    assert files_holding(signet, "quokkapox") == ["USER.md", "memory/backups/damaged.duckdb"]


def test_an_agent_cannot_erase_the_words_of_a_pin(signet, agent):
    saved, pinned = agent.store(WORDING), agent.store(f"{WORDING}, so be kind", pinned=True)

    for target in (saved, pinned):
        with pytest.raises(SignetError, match="only a person"):
            erase(agent, target)
    assert agent.listed() == [pinned, saved]

    erase(signet.client(person=True), saved)
    assert files_holding(signet, "quokkapox") == []


def test_a_store_behind_a_link_is_rewritten_in_its_place_and_format(signet, agent):
    saved, kept = agent.store(WORDING), agent.store("Morgan likes tea")
    storage_format = ["SELECT tags FROM duckdb_databases() WHERE path IS NOT NULL"]
    before = edit_store(signet, storage_format)
    link = signet.workspace.database
    link.symlink_to(link.rename(signet.workspace.root / "moved"))

    erase(agent, saved)

    assert agent.listed() == [kept]
    assert link.is_symlink() and files_holding(signet, "quokkapox") == []
    assert edit_store(signet, storage_format) == before


def test_an_erasure_that_fails_says_so_and_can_be_run_again(signet, agent):
    saved, kept = agent.store(WORDING), agent.store("Morgan likes tea")
    obstacle = outcome_file(signet.workspace)
    obstacle.mkdir()

    with pytest.raises(SignetError, match="erasure is unfinished"):
        erase(agent, saved)
    assert agent.listed() == [kept]
    assert "erasure_failed" in agent.call("status")["degraded"]

    obstacle.rmdir()
    assert erase(agent, saved)["ids"] == [saved]
    assert "erasure_failed" not in agent.call("status")["degraded"]
    assert files_holding(signet, "quokkapox") == []


def test_erasing_from_memory_md_is_not_taken_for_an_edit(signet, agent):
    file = signet.workspace.root / "MEMORY.md"
    shared = "the night shift at the harbour office starts at ten"
    saved = agent.store(f"Because of quokkapox, {shared}", scope="global")
    kept = agent.store(f"On Fridays {shared}", scope="global")
    eventually(
        lambda: file.exists() and "quokkapox" in file.read_text() and kept in file.read_text()
    )

    erase(agent, saved)

    assert files_holding(signet, "quokkapox") == []
    eventually(lambda: f"On Fridays {shared}" in file.read_text())
    assert agent.listed() == [kept]


def test_erased_wording_does_not_return_in_a_later_reason(signet, agent):
    wording = "Morgan was treated for quokkapox in May"
    erased, other = agent.store(wording), agent.store("Tea is at four")
    agent.call("memory_erase", ids=[erased], reason="private")
    event = {"record": "event", "evidence": other, "happened_at": "2026-03-01", "event": "rated"}

    agent.call("memory_forget", ids=[other], reason=f"Teatime moved, as {wording}")
    agent.call("log_import", records=[event | {"actor": "person", "reason": f"Noted: {wording}"}])

    assert files_holding(signet, "Teatime moved")
    assert files_holding(signet, "Noted:")
    assert files_holding(signet, "quokkapox") == []


def test_an_erasure_names_the_rows_that_it_changes_and_notes_it_in_their_history(signet, agent):
    saved, repeat = agent.store(WORDING), agent.store(f"{WORDING}. Bring biscuits.")
    other = agent.store("Morgan likes tea")

    preview = signet.json("forget", saved, "--erase", "--dry-run")
    assert (preview["other_ids"], agent.listed()) == ([repeat], [other, repeat, saved])

    assert f"These lost the words: {repeat}." in signet.run("forget", saved, "--erase").stdout
    event = agent.call("memory_history", id=repeat)["events"][-1]
    assert event["event"] == "redacted" and saved in event["detail"]
    assert len(agent.call("memory_history", id=other)["events"]) == 1
    assert erase(agent, saved)["ids"] == [saved]  # A retry succeeds.


def test_a_named_agent_erases_only_its_own_text(signet, agent):
    reviewer, text = signet.client("reviewer"), "Deploys run from the release branch on Tuesdays"
    theirs = agent.store(text, private=True, pinned=True)
    agent.call("memory_modify", id=theirs, importance=0.9, reason="the release branch matters")
    saved, own = reviewer.store("release branch"), reviewer.store("Review the release branch first")
    reviewer.call("memory_modify", id=own, importance=0.9, reason="my release branch")
    backup = agent.call("backup")["path"]

    outcome = erase(reviewer, saved)

    assert outcome["other_ids"] == [own] and "other agents" in outcome["out_of_reach"][0]
    assert agent.call("memory_get", id=theirs)["content"] == text
    with duckdb.connect(backup, read_only=True) as copy:
        contents = copy.execute("SELECT content FROM evidence ORDER BY number").fetchall()
        reasons = str(copy.execute("SELECT reason FROM history").fetchall())
    assert [each for (each,) in contents] == [text, "", "Review the [erased]       first"]
    assert "the release branch matters" in reasons and "my [erased]" in reasons


def test_earlier_versions_are_erased_too_unless_a_current_memory_holds_them(signet, agent):
    first = agent.store("The clinic is closed on Sundays")
    second = agent.store("Morgan was treated for wombatitis in May", supersedes=first)
    latest = agent.store(WORDING, supersedes=second)
    current = agent.store("The clinic is closed on Sundays and holidays")

    went, stayed = erase(agent, latest)["warnings"]

    assert second in went and first in stayed and "stay" in stayed
    assert files_holding(signet, "wombatitis") == files_holding(signet, "quokkapox") == []
    assert "closed on Sundays" in agent.call("memory_get", id=current)["content"]


def test_copies_anywhere_in_the_workspace_are_cleaned_or_named(signet, agent):
    saved, root = agent.store(WORDING), signet.workspace.root
    agent.store("Morgan likes tea")
    (root / "old").mkdir()
    for name in ("before-upgrade.duckdb", "old/store.bak"):
        agent.call("backup", output=str(root / name))
    signet.json("export", "--output", root / "export.jsonl")
    (root / "old" / "notes.txt").write_text(WORDING, encoding="utf-16")
    (root / "old" / "other.txt").write_text("Morgan likes tea")
    (root / "old" / "all.gz").write_bytes(gzip.compress(WORDING.encode()))

    outcome = erase(agent, saved)

    named = {line.split(": ")[0].removeprefix(f"{root}/") for line in outcome["left"]}
    assert (named, outcome["backups"]) == ({"export.jsonl", "old/notes.txt", "old/all.gz"}, 2)
    assert set(files_holding(signet, "quokkapox")) <= named
    assert "old/store.bak" in files_holding(signet, "Morgan likes tea")
