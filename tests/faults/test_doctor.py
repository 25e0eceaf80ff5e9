import json
import os
import signal
import subprocess

import pytest

from signet_mcp.errors import SignetError
from signet_store.lock import is_locked
from signet_store.wal import ends_of_commits, log_of
from tests.support.product import eventually


def test_a_damaged_log_is_refused_until_doctor_keeps_it_and_recovers_the_rest(signet, agent):
    workspace, log = signet.workspace, log_of(signet.workspace.database)
    kept, forgotten = agent.store("We keep invoices"), agent.store("Lunch is at the noodle bar")
    agent.store("The kiln is fired on Mondays")
    agent.call("memory_forget", ids=[forgotten], reason="moved")
    eventually((workspace.memory / "forgotten.jsonl").exists)
    os.kill(agent.call("status")["leader"]["pid"], signal.SIGKILL)
    eventually(lambda: not is_locked(workspace.memory))
    damaged = bytearray(log.read_bytes())
    start = max(end for end in ends_of_commits(damaged) if end < damaged.index(b"The kiln"))
    damaged[start + 3] ^= 0x55  # A length, which DuckDB would take for the end of the log.
    log.write_bytes(damaged)

    with pytest.raises(SignetError, match=r"is damaged.*doctor --fix"):
        agent.listed()
    assert log.read_bytes() == damaged

    diagnosis = signet.json("doctor", "--fix")
    [set_aside] = workspace.backups.glob("*.wal")
    assert diagnosis["fixed"] == ["signet log"] and str(set_aside) in json.dumps(diagnosis)
    assert set_aside.read_bytes() == damaged
    assert agent.listed() == agent.search("invoices") == [kept]


def test_sync_recovers_from_a_half_made_repository_and_doctor_from_a_damaged_one(
    signet, agent, home
):
    repository = signet.workspace.sync_repository
    repository.mkdir()
    (repository / "HEAD").write_text("ref: refs/heads/main\n")
    (repository / "config.lock").touch()
    subprocess.run(["git", "init", "--quiet", "--bare", home / "remote.git"], check=True)
    signet.configure("sync.interval_seconds", 0)
    agent.store("We keep invoices")
    assert agent.call("sync", remote=str(home / "remote.git"))["pushed"] == 1

    for path in repository.glob("objects/*/*"):
        path.unlink()
        path.touch()
    agent.store("The kiln is fired on Mondays")
    with pytest.raises(SignetError):
        agent.call("sync")
    assert signet.json("doctor", "--fix")["fixed"] == ["signet sync_failed"]
    history = subprocess.check_output(["git", "-C", home / "remote.git", "log", "--all", "-p"])
    assert (history.count(b"invoices"), history.count(b"The kiln")) == (1, 1)
