"""Who else is running."""

from collections import Counter
from datetime import datetime, timedelta

from signet_mcp.arguments import Timestamp, format_moment
from signet_mcp.leader.activity import Who
from signet_mcp.messaging.mailbox import Mailbox, mailbox_of
from signet_mcp.operation import Call, Caller, Record, Reply, Request, operation
from signet_mcp.scope.projects import project_name
from signet_mcp.text import counted

# A harness that was active this recently may only be restarting.
RESTART = timedelta(minutes=10)


class PeersRequest(Request):
    """List the other agents that are running now, with the address to send each a message."""


class Peer(Record):
    address: str
    agent: str
    harness: str | None
    project: str | None
    last_activity: Timestamp
    servers: int

    def line(self) -> str:
        shared = f", {counted(self.servers, 'server')} share it" if self.servers > 1 else ""
        return f"{self.address} (last active {format_moment(self.last_activity)}{shared})"


class Peers(Reply):
    you: str
    peers: list[Peer]

    def text(self) -> str:
        lines = [peer.line() for peer in self.peers] or ["No other agent is running."]
        return "\n".join([f"You are {self.you}.", *lines])


@operation("agent_peers", "read")
def list_peers(call: Call, request: PeersRequest) -> Peers:
    own, running, active = mailbox_of(call.store, call.caller), live(call), last_active(call)
    running[own] -= 1  # What is left is another session that shares this mailbox.
    peers = [
        Peer(
            address=mailbox.address(call.store),
            agent=mailbox.agent,
            harness=mailbox.harness,
            project=project_name(call.store, mailbox.project),
            last_activity=active.get(mailbox, call.now),
            servers=servers + (mailbox == own),
        )
        for mailbox, servers in (+running).items()
    ]
    peers.sort(key=lambda peer: peer.last_activity, reverse=True)
    return Peers(you=own.address(call.store), peers=peers)


def live(call: Call) -> Counter[Mailbox]:
    """How many servers each mailbox has."""
    return Counter(mailbox_of(call.store, Caller(*who)) for who in _attached(call))


def last_active(call: Call) -> dict[Mailbox, datetime]:
    """For what is running, and for each harness that has only just gone."""
    running, seen = _attached(call), call.runtime.activity.last_seen.copy()
    moments: dict[Mailbox, datetime] = {}
    for who in sorted(seen, key=seen.__getitem__):
        if who in running or (who.harness and call.now - seen[who] < RESTART):
            moments[mailbox_of(call.store, Caller(*who))] = seen[who]
    return moments


def _attached(call: Call) -> list[Who]:
    return [Who.of(caller) for caller in list(call.runtime.activity.attached.values())]
