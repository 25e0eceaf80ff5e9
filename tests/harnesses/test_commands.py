"""`connect`, `disconnect`, `setup` and `doctor`, as a person runs them."""

import json
import os
import shutil
from pathlib import Path

import pytest

from signet_mcp.settings_file import SettingsFile
from tests.support.mcp_client import Server

SAMPLES = Path(__file__).parent.parent / "fixtures/transcripts"


@pytest.fixture(autouse=True)
def no_installed_harnesses(home, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[0])


def recorded(signet):
    return SettingsFile(signet.workspace.settings_file).read().harnesses


def failures(done):
    checks = json.loads(done.stdout)["checks"]
    return {(check["subject"], check["link"]): check["fix"] for check in checks if not check["ok"]}


def test_a_dry_run_shows_a_diff_and_makes_nothing(signet, home):
    done = signet.run("connect", "codex", "--dry-run", "--workspace", home / "new")
    assert "+[mcp_servers.signet]" in done.stdout
    assert not (home / ".codex").exists() and not (home / "new").exists()


def test_a_harness_is_disconnected_where_it_was_connected(signet, home):
    moved = {"CODEX_HOME": str(home / "codex")}
    assert "accept Signet's hooks" in signet.run("connect", "codex", env=moved).stdout
    first = recorded(signet)["codex"]
    assert first["folder"] == str(home / "codex") and first["connected_at"]
    assert signet.json("connect", "codex", env=moved)["changes"] == []
    assert recorded(signet) == {"codex": first}
    assert "signet disconnect codex" in signet.refusal("connect", "codex")

    assert signet.json("disconnect", "codex")["changes"]
    assert recorded(signet) == {} and not (home / "codex").exists()


def test_disconnecting_a_harness_that_never_was_connected_is_no_error(signet, home):
    (home / ".claude.json").write_text("not JSON")
    assert signet.json("disconnect", "claude-code")["changes"] == []
    assert ".claude.json is not valid JSON" in signet.refusal("connect", "claude-code")
    assert recorded(signet) == {}


def test_disconnecting_all_names_only_what_was_connected(signet, home):
    for harness in ("codex", "gemini-cli"):
        signet.json("connect", harness)
    assert "either a harness or --all" in signet.run("disconnect").stderr
    assert "-[mcp_servers.signet]" in signet.run("disconnect", "--all", "--dry-run").stdout

    undone = signet.json("disconnect", "--all")["harnesses"]

    assert [each["harness"] for each in undone] == ["codex", "gemini-cli"]
    assert recorded(signet) == {} and not (home / ".codex").exists()
    assert signet.run("disconnect", "--all").stdout == "No harness is connected.\n"


def test_the_printed_entry_starts_a_server_in_an_empty_environment(signet):
    id = signet.client("reviewer").store("The printed entry works", private=True)
    printed = signet.run("connect", "--print", "--agent", "reviewer").stdout
    entry = json.loads(printed)["mcpServers"]["signet"]
    server = Server([entry["command"], *entry["args"]], signet.project, {})
    try:
        server.open("2025-11-25")
        assert id in str(server.call("memory_search", query="printed entry"))
    finally:
        server.close()


def test_setup_with_no_terminal_changes_no_harness(signet, home):
    (home / ".codex").mkdir()
    assert signet.json("setup")["harnesses"]["declined"] == ["codex"]
    assert list((home / ".codex").iterdir()) == []


def test_setup_at_a_terminal_shows_each_change_and_asks(signet, home):
    for folder in (".claude", ".codex"):
        (home / folder).mkdir()
    done = signet.at_terminal("setup", typed="n\ny\nn\n")
    assert f"create {home}/.claude/settings.json" in done.stderr
    assert list(recorded(signet)) == ["codex"] and list((home / ".claude").iterdir()) == []


def test_setup_connects_the_rest_when_one_config_is_broken(signet, home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text("{ // oops")
    (home / ".codex").mkdir()
    done = signet.run("setup", "--yes", "--json")
    assert done.returncode == 1 and list(recorded(signet)) == ["codex"]
    assert "settings.json" in json.loads(done.stdout)["harnesses"]["failed"]["claude-code"]


def test_setup_imports_the_history_of_what_it_connects(signet, agent, home):
    (home / ".claude/projects/app").mkdir(parents=True)
    shutil.copy(SAMPLES / "claude-code/session.jsonl", home / ".claude/projects/app")
    assert "Found past sessions: 1 file" in signet.run("setup", "--yes").stderr
    assert agent.call("status")["counts"]["turn"] > 0
    assert "Found past sessions" not in signet.run("setup", "--yes").stderr


def test_setup_after_an_upgrade_restarts_the_leader_and_offers_an_update(signet, agent, home):
    signet.json("connect", "codex")
    hooks = home / ".codex/hooks.json"
    current = json.loads(hooks.read_text())
    older = {event: each for event, each in current["hooks"].items() if "Tool" not in event}
    hooks.write_text(json.dumps({"hooks": older}))
    leader = agent.call("status")["leader"]["pid"]

    assert "To update it, run `signet connect codex`" in signet.run("setup").stderr
    assert agent.call("status")["leader"]["pid"] != leader
    assert "Updated." in signet.run("setup", "--yes").stderr
    assert json.loads(hooks.read_text()) == current


def test_doctor_passes_with_the_vaults_key_in_a_file_and_says_where_it_is(signet):
    signet.configure("secrets.keychain", False)
    signet.json("secret", "put", "TOKEN", stdin="not-a-real-secret-value")

    done = signet.run("doctor")
    assert (done.returncode, "vault.key" in done.stdout) == (0, True), done.stdout


def test_doctor_mends_a_config_but_leaves_trust_to_the_user(signet, home):
    signet.json("connect", "codex")
    (home / ".codex/config.toml").write_text('model = "mine"\n')
    done = signet.run("doctor", "--json")
    assert done.returncode == 1
    assert failures(done)["codex", "config"] == "Run `signet connect codex`."

    done = signet.run("doctor", "--fix", "--json")
    assert list(failures(done)) == [("codex", "hook trust")]
    assert json.loads(done.stdout)["fixed"] == ["codex config"]

    signet.json("disconnect", "codex")
    assert (home / ".codex/config.toml").read_text() == 'model = "mine"\n'
    assert signet.run("doctor").returncode == 0


def test_doctor_says_when_there_is_no_harness_to_check(signet, home):
    assert "None was found" in signet.run("doctor").stdout
    (home / ".codex").mkdir()
    report = signet.run("doctor").stdout
    assert "signet connect codex" in report and "None was found" not in report


def test_doctor_reports_a_store_or_settings_that_cannot_be_used(signet):
    signet.workspace.database.write_bytes(b"not a database" * 1000)
    assert list(failures(signet.run("doctor", "--json"))) == [("signet", "leader")]
    signet.workspace.settings_file.write_text("[harnesses.emacs]\n")
    assert list(failures(signet.run("doctor", "--json"))) == [("signet", "settings")]
