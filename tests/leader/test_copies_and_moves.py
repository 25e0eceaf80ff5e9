"""A client and a leader agree on which workspace is meant."""

import json
import subprocess
import sys

import pytest

from signet_mcp.transport.address import Address
from tests.support.product import Signet, eventually

# What release 0.1.0 does: follow the address in the file, and name no workspace.
EARLIER_CLIENT = """
import json, socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect(json.load(open(sys.argv[-1] + "/.run/leader.json"))["socket"])
request = {"operation": "memory_list", "arguments": {}, "caller": {"agent": "default", "cwd": "/"}}
connection.sendall(json.dumps(request | {"id": "1"}).encode() + b"\\n")
print(connection.makefile().readline())
"""


@pytest.fixture
def elsewhere(signet, home):
    made = []

    def product(name):
        made.append(Signet(home / name, signet.project))
        return made[-1]

    yield product
    for each in made:
        each.close()


def test_a_copy_never_acts_on_its_original(signet, agent, home, elsewhere):
    saved, leader = agent.store("Precious"), Address(signet.workspace).pid()
    subprocess.run(["cp", "-a", signet.workspace.root, home / "copy"])
    copy = elsewhere("copy")

    if sys.platform == "linux":
        for root, outcome in [(copy.workspace.root, "error"), (signet.workspace.root, "result")]:
            command = [sys.executable, "-c", EARLIER_CLIENT, "--workspace", root]
            assert outcome in json.loads(subprocess.check_output(command))
    assert copy.client().call("status")["workspace"] == str(home / "copy")
    copy.client().call("memory_forget", ids=[saved], reason="only in the copy")
    added = copy.client().store("Only in the copy")
    assert copy.client().listed() == [added]
    copy.stop()

    assert (agent.listed(), Address(signet.workspace).pid()) == ([saved], leader)


def test_a_moved_workspace_is_refused_at_its_old_place_and_whole_at_its_new(
    signet, home, elsewhere
):
    server, old = signet.serve(), signet.workspace.root
    saved = server.call("memory_store", content="Precious")["id"]
    old.rename(home / "moved")

    assert f"has moved to {home / 'moved'}" in server.refusal("memory_store", content="Lost")
    eventually(lambda: not signet.candidates())
    assert "has moved to" in signet.refusal("list")
    assert not old.exists()
    moved = elsewhere("moved")
    assert moved.client().listed() == [saved]

    moved.close()
    (home / "moved").rename(old)
    assert server.call("memory_list")["total"] == 1


def test_a_leader_that_an_earlier_server_starts_makes_no_store_where_one_has_left(signet, home):
    signet.client().store("Precious")
    signet.workspace.root.rename(home / "moved")
    eventually(lambda: not signet.candidates())

    signet.workspace.create()
    subprocess.run([sys.executable, "-m", "signet_mcp.leader", signet.workspace.root], check=True)

    assert "has moved to" in signet.refusal("list")
    assert not signet.workspace.database.exists()
    signet.configure("embedding.provider", "none")  # As `setup` does.
    assert signet.client().listed() == []
