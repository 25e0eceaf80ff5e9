"""The vault through the command line, the MCP server and the leader's intake."""

import os
import re
import signal
import subprocess

import psutil
import pytest

from signet_mcp.secrets.keeping import open_vault
from tests.support.mcp_client import MODERN
from tests.support.product import COMMAND, eventually

VALUE = "plum-orchard-4471"
USE = {"KEY": "TOKEN"}


@pytest.fixture
def vault(signet):
    signet.configure("secrets.keychain", False)
    return open_vault(signet.workspace)


@pytest.fixture
def filled(vault):
    vault.put({"TOKEN": VALUE})
    return vault


def sleeper(pid_file):
    return ["sh", "-c", f"echo $$ > {pid_file}; exec sleep 300"]


def process_in(pid_file):
    return psutil.Process(int(eventually(lambda: pid_file.exists() and pid_file.read_text())))


def test_a_secret_is_put_used_listed_and_deleted(signet, vault):
    assert signet.json("secret", "put", "TOKEN", "--allow", "sh", stdin=f"{VALUE}\n")["stored"]
    script = f'test "$KEY" = {VALUE} && cat && echo "$TOKEN"; exit 7'
    words = ["secret", "exec", "-s", "KEY=TOKEN", "-s", "TOKEN"]
    done = signet.run(*words, "sh", "-c", script, stdin="piped ")
    assert (done.returncode, done.stdout) == (7, "piped [redacted:TOKEN]\n")
    assert "may only be given to sh" in signet.refusal(*words, "--", "env")
    assert signet.run("secret", "list").stdout == "TOKEN (only for sh)\n"
    assert signet.json("secret", "delete", "TOKEN") == {"deleted": "TOKEN"}
    assert vault.entries() == {}


def test_a_value_given_as_an_argument_is_refused_and_not_repeated(signet, vault):
    done = signet.run("secret", "put", "TOKEN", VALUE)
    assert done.returncode == 2
    assert "name only" in done.stderr
    assert VALUE not in done.stderr


def test_import_takes_all_or_the_named_and_warns_of_plain_settings(signet, vault):
    (signet.project / ".env").write_text(f"TOKEN={VALUE}\nPORT=3000\nMODE=production\n")
    assert signet.json("secret", "import", ".env", "TOKEN")["stored"] == ["TOKEN"]
    kept = signet.json("secret", "import", ".env")
    assert (kept["stored"], kept["replaced"]) == (["TOKEN", "PORT", "MODE"], ["TOKEN"])
    assert ["PORT" in kept["warnings"][0], "MODE" in kept["warnings"][1]] == [True, True]
    assert "no value for 'NOPE'" in signet.refusal("secret", "import", ".env", "NOPE")


def test_exec_reports_a_timeout_as_json_and_as_a_failure(signet, filled):
    done = signet.run("secret", "exec", "--json", "-s", "TOKEN", "--timeout", "0.1", "sleep", "60")
    assert done.returncode == 1
    assert '"status": "timed_out"' in done.stdout


def test_an_interrupt_ends_the_command(signet, filled, tmp_path):
    words = [COMMAND, "secret", "exec", "-s", "TOKEN", *sleeper(tmp_path / "pid")]
    # Tests that were started in the background would pass on an ignored SIGINT.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(
        words, env=signet.environment(), stderr=subprocess.PIPE, **options
    ) as door:
        command = process_in(tmp_path / "pid")
        door.send_signal(signal.SIGINT)
        assert b"interrupted" in door.communicate()[1]
    assert door.returncode == 1
    eventually(lambda: not command.is_running())


@pytest.mark.parametrize("revision", ["2025-11-25", MODERN])
def test_the_tools_appear_with_a_notice_once_the_vault_holds_something(signet, vault, revision):
    server = signet.serve(revision=revision, env={"HARNESS_ONLY": "here"})
    if revision == MODERN:
        server.ask("subscriptions/listen", notifications={"toolsListChanged": True})
        server.notification("notifications/subscriptions/acknowledged")
    assert (
        "not one of the tools"
        in server.request("tools/call", name="secret_list")["error"]["message"]
    )
    vault.put({"TOKEN": VALUE})

    server.notification("notifications/tools/list_changed")
    assert {"memory_store", "secret_list", "secret_exec"} <= set(server.tools())
    assert [secret["name"] for secret in server.call("secret_list")["secrets"]] == ["TOKEN"]
    command = ["sh", "-c", 'echo "$KEY $HARNESS_ONLY"; pwd -P']
    assert server.call("secret_exec", command=command, secrets=USE) == {
        "status": "completed",
        "exit_code": 0,
        "stdout": f"[redacted:TOKEN] here\n{signet.project.resolve()}\n",
        "stderr": "",
    }
    assert "`command`" in server.refusal("secret_exec", command="echo hello", secrets=USE)


def test_the_tools_can_be_kept_from_models(signet, filled):
    signet.configure("secrets.offer_tools", False)
    tools = signet.serve().tools()
    assert "memory_store" in tools
    assert "secret_exec" not in tools


def test_a_slow_command_becomes_a_job(signet, filled):
    signet.configure("secrets.exec_wait_seconds", 0)
    server = signet.serve()
    script = 'until [ -e go ]; do sleep 0.05; done; echo "$KEY"'
    job = server.call("secret_exec", command=["sh", "-c", script], secrets=USE)
    assert job["status"] == "running"
    (signet.project / "go").touch()

    def output():
        return server.call("secret_exec_status", job_id=job["job_id"])["stdout"]

    assert eventually(output) == "[redacted:TOKEN]\n"
    assert "No job has id" in server.refusal("secret_exec_status", job_id="job-0")


@pytest.mark.parametrize("ending", ["cancelled", "stdin closes", "killed"])
def test_a_command_ends_with_its_call_or_its_server(signet, filled, tmp_path, ending):
    server, arguments = signet.serve(), {"command": sleeper(tmp_path / "pid"), "secrets": USE}
    number = server.ask("tools/call", name="secret_exec", arguments=arguments)
    command = process_in(tmp_path / "pid")
    if ending == "cancelled":
        params = {"requestId": number}
        server.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})
    elif ending == "stdin closes":
        server.process.stdin.close()
    else:
        os.killpg(server.process.pid, signal.SIGKILL)
    eventually(lambda: not command.is_running(), seconds=15)


def test_a_running_leader_scrubs_a_new_secret_from_the_next_write(signet, agent, vault):
    assert "secrets_key_file" not in agent.call("status")["degraded"]
    vault.put({"TOKEN": VALUE})
    stored = agent.call("memory_store", content=f"The gate opens to {VALUE}", tags=[VALUE])

    assert stored["warnings"] == ["Removed before storing: vault_value."]
    assert "secrets_key_file" in agent.call("status")["degraded"]
    assert re.search(
        r"^ok +signet vault .* not in an OS keychain", signet.run("doctor").stdout, re.M
    )
    files = [path for path in signet.workspace.root.rglob("*") if path.is_file()]
    on_disk = b"".join(path.read_bytes() for path in files)
    assert b"The gate opens to [redacted:vault_value]" in on_disk
    assert VALUE.encode() not in on_disk


def test_putting_a_value_points_out_text_that_already_holds_it(signet, agent, vault):
    leaked, other = agent.store(f"The gate opens to {VALUE}"), agent.store("Lunch is at noon")
    [warning] = signet.json("secret", "put", "TOKEN", stdin=VALUE)["warnings"]
    assert warning.endswith(f"signet forget --erase {leaked}")

    signet.json("forget", "--erase", leaked)
    assert signet.json("secret", "put", "TOKEN", stdin=VALUE)["warnings"] == []
    assert agent.listed() == [other]


def test_a_leader_without_the_key_says_so(signet, agent, filled, home):
    moved = (home / ".config/signet/vault.key").rename(home / "moved.key")

    [warning] = agent.call("memory_store", content="Deploys are on Fridays")["warnings"]
    assert warning.startswith("Not checked for vault values.")
    assert "vault_unreadable" in agent.call("status")["degraded"]
    signet.configure("secrets.key_file", str(moved))
    assert "vault_unreadable" not in agent.call("status")["degraded"]


def test_a_persons_files_reach_a_model_without_secrets_or_private_spans(signet, agent, filled):
    root, key = signet.workspace.root, "ghp" + "_" + "aB3d" * 9
    for name in ("AGENTS.md", "USER.md", "DREAMING.md"):
        (root / name).write_text(f"Be brief. {VALUE} {key} <private>my diagnosis</private>")
    (root / ".sigignore").write_text("USER.md\n")
    server = signet.serve()

    def resource(name):
        read = server.result("resources/read", uri=f"signet://identity/{name}")
        return read["contents"][0]["text"]

    for text in (resource("AGENTS.md"), agent.call("runbook_read")["content"]):
        assert "Be brief." in text
        assert [secret for secret in (VALUE, key, "my diagnosis") if secret in text] == []
    assert resource("USER.md") == ""
