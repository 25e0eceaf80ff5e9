"""A hook's one call to the leader. Standard library only."""

import json
import os
import signal
import time

from signet_mcp.errors import SignetError
from signet_mcp.features.context.events import POST_TOOL, PRE_TOOL, PROMPT, START
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import Workspace, agent_name
from signet_sync.harnesses.borrowed import is_borrowed

# A hand-over that the leader has received is done, even if nobody waits for its reply.
HAND_OVER_SECONDS = 0.25
# The leader stops short of the deadline, so that a reply that it counts as given does arrive.
MARGIN_SECONDS = 0.1
# More time for a prompt that has to start the leader. Harnesses are told to allow 5 s in all.
STARTING_SECONDS = 2.3


def ask(
    event: str, options: dict[str, str], payload: object, launched_at: float, deadline: float
) -> str:
    """What the hook should print."""
    workspace, harness = Workspace.locate(options.get("workspace")), options["harness"]
    if is_borrowed(harness, payload):
        return ""
    if os.environ.get("SIGNET_BYPASS", "").lower() not in ("", "0", "false", "no"):
        _keep_out(workspace, harness, payload)
        return ""
    leader = LeaderClient(workspace, agent_name(options.get("agent")), harness=harness)
    arguments = {
        "event": event,
        "payload": json.dumps(payload),
        "launched_at": launched_at,
        "deadline": deadline - MARGIN_SECONDS,
    }
    if event in (PRE_TOOL, POST_TOOL):  # If this fails, the call goes on with nothing said.
        return leader.call("hook", arguments, timeout=deadline - time.time()).text
    if event not in (START, PROMPT):
        leader.tell("hook", arguments, timeout=deadline - time.time(), linger=HAND_OVER_SECONDS)
        return ""
    try:
        if event == PROMPT and not leader.ensure_leader():
            deadline = _extended(deadline)
            arguments["deadline"] = deadline - MARGIN_SECONDS
        return leader.call("hook", arguments, timeout=deadline - time.time()).text
    except SignetError as error:
        from signet_mcp.hooks.fallback import fall_back

        os.write(2, f"signet hook: {error}\n".encode(errors="replace"))
        return fall_back(workspace, leader.agent, harness, event, payload, error)


def _extended(deadline: float) -> float:
    """Also puts off the alarm that ends this process."""
    if left := signal.getitimer(signal.ITIMER_REAL)[0]:
        signal.setitimer(signal.ITIMER_REAL, left + STARTING_SECONDS)
    return deadline + STARTING_SECONDS


def _keep_out(workspace: Workspace, harness: str, payload: object) -> None:
    """The watcher would otherwise capture the session anyway."""
    from signet_mcp.features.capture.sessions import mark_bypassed
    from signet_sync.harnesses.hook_io import hook_table, read_payload

    if session := read_payload(hook_table(harness), payload).session:
        mark_bypassed(workspace, harness, session)
