"""From what a sender wrote as `to`, to a mailbox."""

import re

from signet_mcp.errors import SignetError
from signet_mcp.messaging.mailbox import UNNAMED_HARNESS, Mailbox, message_table
from signet_mcp.operation import Call
from signet_mcp.scope.projects import require_project
from signet_mcp.workspace import DEFAULT_AGENT
from signet_sync.harnesses.hook_io import harness_names

ADDRESS = re.compile(r"(?:(?P<agent>[^/@]+)/)?(?P<harness>[^/@]+)(?:@(?P<project>.+))?")


def resolve(call: Call, to: str, sender: Mailbox, peers: list[Mailbox]) -> Mailbox:
    """`[agent/]harness[@project]`, or an agent's name. The recipient need not be running."""
    agents, harnesses = _known_names(call)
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


def _known_names(call: Call) -> tuple[set[str], set[str | None]]:
    """Agents and harnesses. Mail to any other name is likelier a slip than a plan."""
    met = call.runtime.shared(message_table).correspondents()
    met += [(who.agent, who.harness) for who in call.runtime.activity.last_seen.copy()]
    agents = {agent for agent, _ in met} | {each.name for each in call.store.agents.all()}
    return agents, {harness for _, harness in met} | {*harness_names(), UNNAMED_HARNESS}


def _nearest(call: Call, fitting: list[Mailbox], sender: Mailbox) -> Mailbox | None:
    nearest = [peer for peer in fitting if peer.project == sender.project] or fitting
    if len(nearest) > 1:
        choices = ", ".join(peer.address(call.store) for peer in nearest)
        raise SignetError(f"Several peers fit that address. Give one of: {choices}.")
    return next(iter(nearest), None)
