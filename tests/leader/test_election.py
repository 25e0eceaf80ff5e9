import json
import os
import random
import shutil
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from signet_mcp.errors import SignetError
from signet_mcp.transport import client, frames
from signet_mcp.transport.address import Address
from signet_store.lock import is_locked
from tests.support.product import Signet, eventually


def leader_pid(agent):
    return agent.call("status")["leader"]["pid"]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def everything_in(agent):
    total = agent.call("memory_list")["total"]
    pages = [agent.call("memory_list", limit=200, offset=n) for n in range(0, total, 200)]
    return sorted((each["id"], each["content"]) for page in pages for each in page["memories"])


def write(server, name, until):
    acknowledged = []
    while not until(len(acknowledged)):
        content = f"writer{name} note{len(acknowledged)}"
        reply = server.call("memory_store", content=content)
        # A retry that was applied again, not answered from its receipt, would say duplicate.
        assert reply["status"] == "stored"
        acknowledged.append((reply["id"], content))
    return acknowledged


def test_six_servers_that_start_at_once_on_an_empty_workspace_lose_nothing(signet, agent):
    shutil.rmtree(signet.workspace.memory)
    with ThreadPoolExecutor(6) as pool:
        writers = pool.map(lambda n: write(signet.serve(), n, lambda done: done == 10), range(6))
        acknowledged = [each for writer in writers for each in writer]

    assert everything_in(agent) == sorted(acknowledged) and len(acknowledged) == 60


def test_six_writers_outlive_repeated_kills_with_every_write_applied_once(signet, agent):
    chance, killed = random.Random(1), []
    with ThreadPoolExecutor(6) as pool:
        servers = [signet.serve() for _ in range(6)]
        writers = [
            pool.submit(write, s, n, lambda _: len(killed) >= 6) for n, s in enumerate(servers)
        ]
        try:
            eventually(lambda: agent.call("status")["counts"]["memory"] > 12)
            for _ in range(6):
                pid = leader_pid(agent)
                time.sleep(chance.uniform(0, 0.3))
                os.kill(pid, signal.SIGKILL)
                killed.append(pid)
        finally:
            killed += [None] * (6 - len(killed))
        acknowledged = [each for writer in writers for each in writer.result()]

    assert len(set(killed)) == 6
    assert everything_in(agent) == sorted(acknowledged)
    assert agent.search(acknowledged[-1][1])[0] == acknowledged[-1][0]


def test_a_retry_is_answered_from_its_receipt_by_the_next_leader(signet, agent):
    old = agent.store("Version one")
    request = {
        "id": "the-same-request",
        "operation": "memory_modify",
        "arguments": {"id": old, "content": "Version two", "reason": "r"},
        "caller": {"agent": "default", "cwd": str(signet.project), "added_later": True},
    }

    def send(frame):
        with Address(signet.workspace).connect(5) as connection:
            connection.sendall(frames.encode(frame))
            return frames.receive(connection, time.monotonic() + 30)

    first = send(request)
    os.kill(leader_pid(agent), signal.SIGKILL)
    leader_pid(agent)

    assert send(request | {"retry": True}) == first
    assert agent.listed() == [first["result"]["id"]]


def test_the_leader_outlives_its_harness_and_keeps_nothing_of_it(signet, agent):
    server = signet.serve()
    server.call("memory_store", content="Started by a harness")
    leader = psutil.Process(leader_pid(agent))

    assert leader not in psutil.Process(server.process.pid).children(recursive=True)
    assert leader.cwd() == "/" and os.getsid(leader.pid) != os.getsid(server.process.pid)
    os.killpg(server.process.pid, signal.SIGKILL)
    assert server.process.stdout.read() == b""
    assert leader_pid(agent) == leader.pid


def test_the_leader_stays_for_a_server_and_leaves_when_idle(signet, agent):
    server = signet.serve()
    pid = leader_pid(agent)
    eventually(lambda: agent.call("status")["leader"]["servers"] == 1)
    signet.configure("leader.idle_exit_seconds", 0.2)
    time.sleep(1.5)
    assert not has_ended(pid)

    server.close()
    eventually(lambda: has_ended(pid))


def test_the_leader_leaves_when_its_workspace_does(signet, agent):
    pid = leader_pid(agent)
    signet.workspace.root.rename(signet.workspace.root.with_name("moved"))

    eventually(lambda: has_ended(pid))
    assert not signet.workspace.root.exists()


def test_deleting_the_run_folder_makes_no_second_leader(signet, agent):
    pid = leader_pid(agent)
    shutil.rmtree(signet.workspace.run)

    assert leader_pid(agent) == pid


def test_a_newer_program_makes_the_leader_step_down_and_an_older_is_served(agent, monkeypatch):
    saved, pid = agent.store("Kept"), leader_pid(agent)
    monkeypatch.setattr(client, "__version__", "0.0.1")
    assert leader_pid(agent) == pid

    monkeypatch.setattr(client, "__version__", "999.0.0")
    assert leader_pid(agent) != pid
    assert agent.listed() == [saved]


def test_a_hung_leader_gives_a_timely_error_and_stop_ends_it(signet, agent):
    saved, pid = agent.store("Kept"), leader_pid(agent)
    os.kill(pid, signal.SIGSTOP)
    try:
        with pytest.raises(SignetError, match="signet stop"):
            agent.leader.call("status", timeout=0.5)
        assert signet.json("stop") == {"stopped": True, "pid": pid}
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)

    assert not is_locked(signet.workspace.memory)
    assert signet.json("stop")["stopped"] is False
    assert agent.listed() == [saved]


def test_garbage_on_the_socket_harms_nobody(signet, agent):
    pid = leader_pid(agent)
    for garbage in (b"\xff\x00\n", b"[]\n", b"{}\n", b"[" * 100_000 + b"\n", b'{"half'):
        with Address(signet.workspace).connect(5) as connection:
            connection.sendall(garbage)

    assert leader_pid(agent) == pid


def test_a_long_workspace_path_works_and_everything_is_owner_only(home):
    deep = Signet(home / ("long " * 30) / "wörkspace", home / "app")
    try:
        assert deep.client().store("Deep") in deep.client().listed()
        socket = json.loads((deep.workspace.run / "leader.json").read_text())["socket"]
        for path in (socket, deep.workspace.run, deep.workspace.memory, deep.workspace.database):
            assert stat.S_IMODE(os.stat(path).st_mode) & 0o077 == 0, path  # noqa: PTH116
    finally:
        deep.close()
