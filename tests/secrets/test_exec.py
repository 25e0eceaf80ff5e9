import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from signet_mcp.errors import SignetError
from signet_mcp.secrets.jobs import MAX_RUNNING, Jobs
from signet_mcp.secrets.launch import allowed_program, prepare_launch
from tests.support.product import eventually

VALUE = "plum-orchard-4471"


@pytest.fixture
def start(vault):
    vault.put({"TOKEN": VALUE})
    jobs, started = Jobs(), []

    def start(*command, secrets=None, seconds=60):
        launch = prepare_launch(vault, command, secrets or {"KEY": "TOKEN"})
        started.append(jobs.start(launch, seconds))
        return started[-1]

    yield start
    for job in started:
        job.stop()
        assert job.ended.wait(30)


def finish(job):
    assert job.ended.wait(30)
    return job.result()


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_command_gets_the_value_and_its_output_does_not(start):
    script = f'test "$KEY" = {VALUE} && echo "is $KEY"; printf %s "$KEY" | base64 >&2; exit 3'
    result = finish(start("sh", "-c", script))
    assert (result.status, result.exit_code, result.job_id) == ("failed", 3, None)
    assert (result.stdout, result.stderr) == ("is [redacted:TOKEN]\n", "[redacted:TOKEN]\n")


def test_no_shell_reads_the_arguments(start):
    result = finish(start("echo", "$KEY; $(id)"))
    assert (result.status, result.stdout) == ("completed", "$KEY; $(id)\n")


def test_the_command_cannot_read_the_servers_stdin(start):
    assert finish(start("cat")).status == "completed"


def test_a_secret_that_was_not_passed_is_redacted_too(start, vault):
    vault.put({"OTHER": "walnut-grove-9", "PORT": "3000"})
    assert finish(start("echo", "walnut-grove-9 3000")).stdout == "[redacted:OTHER] 3000\n"


def test_long_output_keeps_both_ends(start):
    result = finish(start("sh", "-c", 'seq 200000; echo "$KEY"'))
    assert len(result.stdout) < 17_000
    assert result.stdout.startswith("1\n2\n")
    assert "bytes left out" in result.stdout
    assert result.stdout.endswith("200000\n[redacted:TOKEN]\n")


def test_a_running_job_shows_its_output_so_far(start):
    job = start("sh", "-c", "echo 'started!'; sleep 60")
    eventually(lambda: job.result().stdout == "started!\n")
    assert (job.result().status, job.result().job_id) == ("running", job.id)


def test_only_so_many_jobs_run_at_once(start):
    for _ in range(MAX_RUNNING):
        start("sleep", "60")
    with pytest.raises(SignetError, match="already running"):
        start("true")


@pytest.mark.parametrize(
    ("command", "secrets", "cause"),
    [
        ([], None, "command is empty"),
        (["echo hello"], None, "no shell"),
        (["echo", "a\0b"], None, "not text"),
        (["true"], {"A=B": "TOKEN"}, "environment variable"),
        (["true"], {"KEY": "MISSING"}, "No secret is named 'MISSING'"),
    ],
)
def test_a_bad_request_names_its_cause(start, command, secrets, cause):
    with pytest.raises(SignetError, match=cause):
        start(*command, secrets=secrets)


def test_an_allowed_program_is_that_program_and_not_its_namesake(
    start, vault, tmp_path, monkeypatch
):
    vault.put({"TOKEN": VALUE}, allow=[allowed_program("printenv")])
    for program in ("printenv", shutil.which("printenv")):
        assert finish(start(program, "KEY")).stdout == "[redacted:TOKEN]\n"
    (tmp_path / "printenv").symlink_to(shutil.which("sh"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    for program in ("sh", "./printenv", str(tmp_path / "printenv")):
        with pytest.raises(SignetError, match="may only be given to printenv"):
            start(program, "-c", "true")


def test_allow_takes_a_program_without_arguments():
    with pytest.raises(SignetError, match="without arguments"):
        allowed_program("gh pr list")


# A child that ignores SIGTERM and, where Signet can follow it, leaves the process group.
FAMILY = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
ready, told = os.pipe()
if child := os.fork():
    os.read(ready, 1)
    with open(sys.argv[1], "w") as file:
        print(os.getppid(), os.getpid(), child, file=file)
    time.sleep(float(sys.argv[2]))
else:
    if sys.platform == "linux":
        os.setsid()
    os.write(told, b"!")
    time.sleep(120)
"""
SERVER = """
import sys
from pathlib import Path
from signet_mcp.secrets.jobs import Jobs
from signet_mcp.secrets.run import Launch
Jobs().start(Launch(Path(sys.executable), [sys.executable, *sys.argv[1:]], {}, {}), 120)
sys.stdin.read()
"""


@pytest.fixture
def family(tmp_path):
    def pids():
        eventually(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text())
        return [int(pid) for pid in (tmp_path / "pids").read_text().split()]

    return ["-c", FAMILY, str(tmp_path / "pids")], pids


@pytest.mark.parametrize(("lifetime", "status"), [("0", "completed"), ("120", "timed_out")])
def test_no_child_outlives_the_job(start, family, lifetime, status):
    arguments, pids = family
    assert finish(start(sys.executable, *arguments, lifetime, seconds=3)).status == status
    assert list(map(alive, pids())) == [False] * 3


@pytest.mark.parametrize("ending", ["stdin closes", "kill -9 of its group"])
def test_no_child_outlives_the_server(family, ending):
    arguments, pids = family
    command = [sys.executable, "-c", SERVER, *arguments, "120"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as server:
        assert list(map(alive, pids())) == [True] * 3
        if ending != "stdin closes":
            os.killpg(server.pid, signal.SIGKILL)
    eventually(lambda: not any(map(alive, pids())))
