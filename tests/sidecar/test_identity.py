"""Identity files reach each harness once, and follow every edit."""

import json
import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from signet_sync.ignore import IgnoreRules
from tests.support.hooks import Session, text_of
from tests.support.product import COMMAND, Signet, eventually

SYNC_FAILED = "identity_sync_failed"


@pytest.fixture
def claude(signet, home, root):
    """Claude Code's instruction file, once it is connected."""
    path = home / ".claude" / "CLAUDE.md"
    path.parent.mkdir()
    path.write_text("My own rules.\n")
    (root / "AGENTS.md").write_text("Use tabs.")
    signet.json("connect", "claude-code")
    return path


def events(agent):
    return [each["event"] for each in agent.call("sidecar_events")["events"]]


def test_connect_writes_the_block_and_edits_reach_every_harness(signet, agent, home, root, claude):
    assert "Use tabs." in text_of(claude)
    assert signet.json("connect", "claude-code")["changes"] == []
    agent.call("status")
    signet.json("connect", "codex")
    codex = home / ".codex" / "AGENTS.md"

    (root / "draft").write_text("Use spaces. My key is ghp_" + "a1B2c3D4e5F6" * 3)
    (root / "draft").replace(root / "AGENTS.md")
    eventually(lambda: "Use spaces." in text_of(claude) and "Use spaces." in text_of(codex))
    assert text_of(claude).startswith("My own rules.\n") and "a1B2" not in text_of(claude)

    (root / "AGENTS.md").unlink()
    eventually(lambda: text_of(claude) == "My own rules.\n" and not codex.exists())
    assert sum(str(claude) in event for event in events(agent)) == 2  # It never set itself off.


def test_presets_budgets_and_sigignore_apply_live(signet, agent, root, claude):
    (root / "SOUL.md").write_bytes("Be naïve.".encode("utf-16"))
    (root / "USER.md").write_text("I am Sam.\n" + "More about me.\n" * 500 + "The end.")
    agent.call("status")
    eventually(lambda: "Be naïve." in text_of(claude) and "I am Sam." in text_of(claude))
    assert "The end." not in text_of(claude) and str(root / "USER.md") in text_of(claude)

    signet.configure("identity.budgets.user", 20_000)
    eventually(lambda: "The end." in text_of(claude))
    (root / ".sigignore").write_text("*.md\n!USER.md\n!AGENTS.md\n")
    eventually(lambda: "naïve" not in text_of(claude) and "I am Sam." in text_of(claude))
    signet.configure("identity.preset", "minimal")
    eventually(lambda: "I am Sam." not in text_of(claude) and "Use tabs." in text_of(claude))


def test_a_hand_edit_in_the_block_is_set_aside_and_reported(agent, root, claude):
    written = text_of(claude)
    agent.call("status")
    claude.write_text(written.replace("Use tabs.", "Use tabs.\nAnd semicolons."))
    eventually(lambda: text_of(claude) == written)

    [copy] = (root / "memory" / "set-aside").iterdir()
    assert "And semicolons." in text_of(copy)
    assert str(copy) in agent.call("status")["advice"]["identity_edit_set_aside"]
    copy.unlink()
    assert "identity_edit_set_aside" not in agent.call("status")["degraded"]


def test_a_broken_block_is_reported_and_holds_up_no_other(signet, agent, home, root, claude):
    signet.json("connect", "codex")
    claude.write_text(broken := text_of(claude).replace("<!-- signet:end -->", ""))
    (root / "AGENTS.md").write_text("Use spaces.")

    eventually(lambda: SYNC_FAILED in agent.call("status")["degraded"])
    assert "Use spaces." in text_of(home / ".codex" / "AGENTS.md")
    assert text_of(claude) == broken
    assert "Use spaces." in Session(signet).start()


def test_a_copy_of_the_workspace_does_not_fight_over_the_block(signet, home, root, claude):
    with closing(Signet(home / "copy", signet.project)) as copy:
        shutil.copy(signet.workspace.settings_file, copy.workspace.settings_file)
        (home / "copy" / "AGENTS.md").write_text("Use spaces.")
        advice = eventually(lambda: copy.client().call("status")["advice"].get(SYNC_FAILED))
    assert str(root) in advice and "Use tabs." in text_of(claude)


def test_start_brings_only_an_edit_that_the_harness_missed(signet, agent, root, claude):
    assert Session(signet, "before").start() == ""
    signet.stop()
    (root / "USER.md").write_text("I am Sam.")

    launched_at = time.time()
    agent.call("status")
    eventually(lambda: "I am Sam." in text_of(claude))
    missed = Session(signet, "during").start(launched_at=launched_at)
    assert "I am Sam." in missed and "Use tabs." not in missed
    assert Session(signet, "during").start("resume", launched_at=launched_at).count("Sam") == 0
    assert Session(signet, "after").start() == ""
    assert "Use tabs." in Session(signet, harness="openclaw").start()  # It has no block.


def test_a_named_agent_gets_its_own_files_and_nobody_else_does(signet, root, claude):
    (root / "agents" / "scout").mkdir(parents=True)
    (root / "agents" / "scout" / "SOUL.md").write_text("You scout ahead.")

    text = Session(signet, agent="scout").start()
    assert "You scout ahead." in text and "Use tabs." not in text
    assert "scout" not in Session(signet).start() + text_of(claude)


def test_only_what_a_person_saved_joins_a_block_and_leaves_it_at_once(signet, agent, home, claude):
    signet.json("connect", "forgecode")
    [block] = home.glob("*forge*/AGENTS.md")
    person = signet.client(person=True)
    agent.store("An agent's guess", scope="global")
    person.store("This project's port is 8443")
    saved = person.store("Otters nap at noon", scope="global")

    eventually(lambda: "Otters nap" in text_of(block))
    assert "guess" not in text_of(block) and "8443" not in text_of(block)
    assert "Otters" not in text_of(claude)
    assert signet.json("connect", "forgecode")["changes"] == []
    signet.configure("identity.memory_in_block", True)
    eventually(lambda: "Otters nap" in text_of(claude))

    person.call("memory_forget", ids=[saved], reason="wrong")
    assert all("Otters" not in text_of(f) and "Use tabs." in text_of(f) for f in (block, claude))


def test_watch_keeps_a_leader_up_and_says_what_it_syncs(signet, root, claude):
    command = [COMMAND, "watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=signet.environment()) as watch:
        try:
            assert "Watching" in watch.stdout.readline().decode()
            signet.stop()
            (root / "AGENTS.md").write_text("Use spaces.")
            assert json.loads(watch.stdout.readline())["event"] == f"Synced {claude}"
        finally:
            watch.terminate()
    assert watch.returncode == 0 and "Use spaces." in text_of(claude)


def test_sigignore_follows_git(tmp_path):
    (tmp_path / "rules").write_text("\ufeffbuild/\r\n!build/keep.md\r\n!\r\n[z-a]\r\n/top.md\r\n")
    rules = IgnoreRules(tmp_path / "rules", tmp_path / "missing")
    names = ["a/build/x.md", "build/keep.md", "top.md", "a/top.md", "build"]
    assert [name for name in names if rules.ignores(Path(name))] == names[:3]
    assert rules.ignores(Path("build"), is_folder=True)
