"""With no room on the disk, nothing is written and everything is still read."""

import resource
import sys

import pytest

from signet_mcp.errors import SignetError
from tests.support.hooks import Session


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_stops_writes_and_hooks_still_give_what_is_stored(signet, agent):
    pinned = agent.store("Deploys need two approvals", pinned=True)
    later = agent.store("The invoice exporter runs on the quartz scheduler every night")
    leader = agent.call("status")["leader"]["pid"]
    _, most = resource.prlimit(leader, resource.RLIMIT_FSIZE)
    resource.prlimit(leader, resource.RLIMIT_FSIZE, (0, most))

    assert "quartz" in Session(signet, "a").prompt("which scheduler runs the invoice exporter?")
    assert "two approvals" in Session(signet, "b").start()
    assert agent.search("approvals") == [pinned]
    with pytest.raises(SignetError, match=r"Nothing was changed.*disk has room"):
        agent.store("There is no room for this")

    assert agent.listed() == [later, pinned]
