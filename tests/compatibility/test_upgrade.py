"""A server outlives an upgrade, and what it loads late then comes from the new code."""

import json
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.installing import install, make_environment
from tests.support.product import COMMAND
from tests.support.released import InstalledSignet

SECRET = "not-a-real-secret-value"


def put_secret(signet):
    signet.json("secret", "put", "TOKEN", stdin=SECRET)


def modules(root):
    return {path.relative_to(root): path.read_bytes() for path in root.glob("signet_mcp/**/*.py")}


def test_a_released_server_keeps_working_once_todays_code_is_installed_over_it(
    released_source, checkout, tmp_path, home
):
    programs = make_environment(tmp_path / "venv")
    install(programs, released_source)
    [packages] = programs.parent.glob("lib/*/site-packages")
    assert modules(packages) == modules(released_source)
    # A server loads the vault's code only once there is a secret, so either version may load it.
    early, late = (InstalledSignet(programs, home / n, home / "app") for n in ("early", "late"))

    with ExitStack() as stack:
        running = []
        for signet in (early, late):
            stack.enter_context(closing(signet))
            signet.configure("secrets.keychain", False)
            (signet.workspace.root / "AGENTS.md").write_text(f"Be brief. Never say {SECRET}.\n")
            if signet is early:
                put_secret(signet)
            server = signet.serve()
            saved = server.call("memory_store", content="Staging deploys from the release branch")
            running.append((signet, server, saved["id"]))
        assert running[0][1].call("secret_list")["secrets"]

        install(programs, checkout)

        assert modules(packages) == modules(checkout) != modules(released_source)
        for signet, server, saved in running:
            assert signet.json("stop")["stopped"]
            hits = server.call("memory_search", query="staging deploys")["hits"]
            assert [hit["id"] for hit in hits] == [saved]
            assert server.call("memory_store", content="Builds use Bazel")["status"] == "stored"

            if signet is late:
                put_secret(signet)
                server.notification("notifications/tools/list_changed")
            [read] = server.result("resources/read", uri="signet://identity/AGENTS.md")["contents"]
            assert "Be brief." in read["text"] and SECRET not in read["text"]
            assert {"memory_search", "secret_exec"} <= set(server.tools())
            command = ["sh", "-c", f'test "$KEY" = {SECRET} && echo "$KEY"']
            done = server.call("secret_exec", command=command, secrets={"KEY": "TOKEN"})
            assert (done["status"], done["stdout"]) == ("completed", "[redacted:TOKEN]\n")
            prompt = server.result("prompts/get", name="recall", arguments={"query": "staging"})
            assert "release branch" in prompt["messages"][0]["content"]["text"]


def test_todays_code_takes_over_a_workspace_that_the_release_has_just_used(old_signet, signet):
    saved = old_signet.json("remember", "Staging deploys from the release branch")["id"]
    [leader] = old_signet.candidates()
    assert Path(leader.cmdline()[0]).parent == Path(old_signet.command).parent
    leader.kill()  # What it saved is then only in the write-ahead log.

    assert signet.client().search("staging") == [saved]


def test_doctor_adds_the_tool_hooks_behind_the_old_ones_and_history_gives_rules(
    old_signet, signet, home
):
    hooks = home / ".codex" / "hooks.json"
    hooks.parent.mkdir()
    old_signet.json("connect", "codex")
    said = {
        "session_key": "s",
        "messages": [{"role": "user", "content": "never log request bodies"}],
    }
    (signet.project / "chat.jsonl").write_text(json.dumps(said))
    old_signet.json("import", "transcripts", "chat.jsonl")
    old_signet.stop()
    # An upgrade keeps the command's path, and Codex trusts a hook by its place and its content.
    hooks.write_text(hooks.read_text().replace(old_signet.command, COMMAND))
    before = json.loads(hooks.read_text())["hooks"]

    signet.run("doctor", "--fix")

    after = json.loads(hooks.read_text())["hooks"]
    assert after.keys() - before.keys() == {"PreToolUse", "PostToolUse"}
    assert {event: after[event] for event in before} == before
    assert [rule["text"] for rule in signet.json("rules", "list")["rules"]] == [
        "Never log request bodies"
    ]
