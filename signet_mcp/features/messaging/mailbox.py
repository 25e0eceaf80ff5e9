"""Who a message is from and for. A mailbox is an agent, a harness and a project.

A server and a hook both know those three, neither needs to know the session, and they are the same
after a restart.
"""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from signet_mcp.core.activity import CallerKey
from signet_mcp.core.operation import Call, Caller, operation
from signet_mcp.core.projects import (
    ensure_project,
    find_project,
    has_no_project,
    is_remote_cwd,
    project_name,
    require_project,
)
from signet_mcp.errors import SignetError
from signet_mcp.schema import Record, Reply, Request, Timestamp, format_moment
from signet_mcp.text import counted
from signet_mcp.workspace import DEFAULT_AGENT
from signet_store.messages import Delivery, MessageTable
from signet_store.store import Store
from signet_sync.harnesses.hook_io import harness_names

# Stands for the command line, and for any server that was launched without `--harness`.
UNNAMED_HARNESS = "other"


@dataclass(frozen=True)
class Mailbox:
    """With no harness and no project, it is whichever of the agent's mailboxes reads first."""

    agent: str
    harness: str | None = None
    project: str | None = None

    def address(self, store: Store) -> str:
        if self.harness is None:
            return self.agent
        prefix = "" if self.agent == DEFAULT_AGENT else f"{self.agent}/"
        return f"{prefix}{self.harness}@{_label(store, self.project or '')}"

    def covers(self, other: "Mailbox") -> bool:
        return self in (other, Mailbox(other.agent))


def harness_of(caller: Caller) -> str:
    return caller.harness or UNNAMED_HARNESS


def mailbox_of(store: Store, caller: Caller) -> Mailbox:
    look_up = find_project if caller.role == "readonly" else ensure_project
    project = look_up(store, caller.cwd)
    return Mailbox(caller.agent, harness_of(caller), project.id if project else None)


def sender_of(store: Store, sent: Delivery) -> Mailbox:
    return Mailbox(sent.from_agent, sent.from_harness, store.projects.survivor(sent.from_project))


def recipient_of(store: Store, sent: Delivery) -> Mailbox:
    return Mailbox(sent.to_agent, sent.to_harness, store.projects.survivor(sent.to_project))


def _label(store: Store, project_id: str) -> str:
    """A project's name, or its id where the name would not lead back to it."""
    project = store.projects.find(project_id)
    if project is None or project.name.startswith((".", "~")):
        return project_id
    return project.name if len(store.projects.named(project.name)) == 1 else project_id


ADDRESS = re.compile(r"(?:(?P<agent>[^/@]+)/)?(?P<harness>[^/@]+)(?:@(?P<project>.+))?")


def resolve(
    call: Call, messages: MessageTable, to: str, sender: Mailbox, peers: list[Mailbox]
) -> Mailbox:
    """`[agent/]harness[@project]`, or an agent's name. The recipient need not be running."""
    agents, harnesses = _known_names(call, messages)
    if to in agents:
        return Mailbox(to)
    parts = ADDRESS.fullmatch(to)
    agent = (parts and parts["agent"]) or DEFAULT_AGENT
    if parts is None or agent not in agents or parts["harness"] not in harnesses:
        raise SignetError(
            f"Nobody has the address {to!r}. Give one from agent_peers, a harness's or an "
            "agent's name, or 'all'."
        )
    if parts["project"]:
        project = require_project(call.store, call.caller.cwd, parts["project"])
        return Mailbox(agent, parts["harness"], project.id)
    fitting = [
        peer
        for peer in peers
        if peer != sender
        and peer.harness == parts["harness"]
        and parts["agent"] in (None, peer.agent)
    ]
    return _nearest(call, fitting, sender) or Mailbox(agent, parts["harness"], sender.project)


def _known_names(call: Call, messages: MessageTable) -> tuple[set[str], set[str | None]]:
    """Agents and harnesses. Mail to any other name is likelier a slip than a plan."""
    met = messages.correspondents()
    met += [(who.agent, who.harness) for who in call.runtime.activity.last_seen.copy()]
    agents = {agent for agent, _ in met} | {each.name for each in call.store.agents.all()}
    return agents, {harness for _, harness in met} | {*harness_names(), UNNAMED_HARNESS}


def _nearest(call: Call, fitting: list[Mailbox], sender: Mailbox) -> Mailbox | None:
    nearest = [peer for peer in fitting if peer.project == sender.project] or fitting
    if len(nearest) > 1:
        choices = ", ".join(peer.address(call.store) for peer in nearest)
        raise SignetError(f"Several peers fit that address. Give one of: {choices}.")
    return next(iter(nearest), None)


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


@operation("agent_peers", "read", "readonly", remote=True)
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
    for who in _known_to(call, sorted(seen, key=seen.__getitem__)):
        if who in running or (who.harness and call.now - seen[who] < RESTART):
            moments[mailbox_of(call.store, Caller(*who))] = seen[who]
    return moments


def _attached(call: Call) -> list[CallerKey]:
    """A remote caller keeps no connection, so it counts as running while it is active."""
    activity = call.runtime.activity
    recent = [who for who, at in activity.last_seen.copy().items() if call.now - at < RESTART]
    attached = [CallerKey.of(caller) for caller in list(activity.attached.values())]
    return _known_to(call, [*attached, *(who for who in recent if is_remote_cwd(who.cwd))])


def _known_to(call: Call, callers: list[CallerKey]) -> list[CallerKey]:
    """A remote caller learns only of others like it, in its project: not what the host works on."""
    callers = [who for who in callers if not has_no_project(who.cwd)]  # The HTTP server itself.
    if not call.caller.is_remote:
        return callers
    own = find_project(call.store, call.caller.cwd)
    return [w for w in callers if is_remote_cwd(w.cwd) and find_project(call.store, w.cwd) == own]
