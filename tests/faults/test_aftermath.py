"""What a kill, a jump of the clock or a full disk leaves behind."""

import os
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import psutil

from signet_mcp.features.transfer.backup import DAY_SECONDS, back_up_daily
from signet_mcp.leader.housekeeping import PRUNING
from signet_mcp.transport.address import Address
from signet_mcp.transport.client import LeaderClient
from signet_store.store import Store
from tests.support.product import eventually


def runtime_of(workspace, store, uptime):
    activity = SimpleNamespace(uptime=lambda: uptime)
    return SimpleNamespace(workspace=workspace, store=store, activity=activity)


def test_the_next_leader_removes_drafts_but_not_a_running_restore_or_others_files(signet, agent):
    root = signet.workspace.root
    drafts = [
        ".MEMORY.md.x.tmp",
        "memory/.memories.duckdb.x.tmp",
        "memory/.memories.duckdb.x.tmp.wal",
        "memory/backups/.daily.duckdb.x.tmp",
        "memory/index/vectors/.table.x.tmp",
        "memory/.restore.old.tmp/memories.duckdb",
    ]
    others = [".theirs.x.tmp", "memory/.restore.new.tmp/memories.duckdb"]
    for name in drafts + others:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    os.utime(root / "memory/.restore.old.tmp", (0, 0))
    agent.call("status")
    assert [name for name in drafts + others if (root / name).exists()] == others


def test_the_next_leader_removes_what_a_killed_writer_left_of_the_memory_file(signet, agent):
    root = signet.workspace.root
    dying = (
        "import os, pathlib, sys; from signet_sync.harnesses import textfile; "
        "os.fsync = os._exit; textfile.write(pathlib.Path(sys.argv[1]), b'half')"
    )
    subprocess.run([sys.executable, "-c", dying, root / "MEMORY.md"], check=False)
    [draft] = root.glob(".*.tmp")

    agent.call("status")

    assert not draft.exists()


def test_git_does_not_outlive_a_leader_that_is_killed_while_its_remote_hangs(signet, home):
    (ssh := home / "ssh").write_text("#!/bin/sh\nexec sleep 200\n")
    ssh.chmod(0o700)
    subprocess.run(["git", "config", "--global", "core.sshCommand", ssh], check=True)
    signet.configure("sync.remote", "localhost:memory.git")
    leader = psutil.Process(signet.client().call("status")["leader"]["pid"])

    def waiting():
        children = leader.children(recursive=True)
        return {"git", "sh", "sleep"} <= set(map(name_of, children)) and children

    children = eventually(waiting)
    leader.kill()
    eventually(lambda: not any(map(name_of, children)), 20)


def name_of(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE and process.name()
    except psutil.NoSuchProcess:
        return None


def test_a_new_leader_keeps_receipts_however_old_the_clock_makes_them(signet):
    workspace = signet.workspace
    with closing(Store(workspace.database, workspace.backups)) as store:
        store.receipts.issue("request", {"text": "Stored"})
        store.database.execute("UPDATE receipts SET issued_at = issued_at - INTERVAL 1 YEAR")
        PRUNING.step(runtime_of(workspace, store, uptime=1))
        assert store.receipts.find("request")
        PRUNING.step(runtime_of(workspace, store, uptime=3600))
        assert not store.receipts.find("request")


def test_a_backup_from_the_future_does_not_make_new_ones_push_out_the_old(signet, agent):
    workspace = signet.workspace
    agent.store("We keep invoices for ten years")
    signet.stop()
    workspace.backups.mkdir(exist_ok=True)
    for name, days in ("daily-2000.duckdb", -2), ("daily-2999.duckdb", 400):
        (workspace.backups / name).touch()
        os.utime(workspace.backups / name, (time.time() + days * DAY_SECONDS,) * 2)
    with closing(Store(workspace.database, workspace.backups)) as store:
        for _ in range(2):
            back_up_daily(runtime_of(workspace, store, uptime=3600))
    names = sorted(path.name for path in workspace.backups.iterdir())
    assert len(names) == 3 and names[0] == "daily-2000.duckdb"


def test_a_leader_starts_though_the_disk_has_no_room_for_its_address(signet, agent):
    kept = agent.store("We keep invoices for ten years")
    last = Address(signet.workspace).pid()
    signet.stop()
    (signet.workspace.run / "leader.tmp").symlink_to("/dev/full")
    assert agent.search("invoices") == [kept] and Address(signet.workspace).pid() != last


def test_closing_a_test_s_product_ends_a_candidate_that_is_still_starting(signet):
    LeaderClient(signet.workspace, "default").ensure_leader()
    eventually(signet.candidates)
    signet.close()
    assert not signet.candidates()
