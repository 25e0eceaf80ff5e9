"""Taking into memory whatever was written in MEMORY.md by someone other than Signet."""

import time
from collections.abc import Iterator
from typing import Any

from signet_mcp.context.believed import is_reworded
from signet_mcp.context.framing import defused
from signet_mcp.context.remembered import PINNED_LENGTH, USUAL_LENGTH
from signet_mcp.context.sections import IN_MEMORY_FILE
from signet_mcp.errors import SignetError
from signet_mcp.memory.modifying import modify_memory
from signet_mcp.memory.storing import store_memory
from signet_mcp.memory.visibility import agent_viewer, deliverable_text, visible_rows
from signet_mcp.operation import Call, Caller, Operation, parse_request
from signet_mcp.runtime import Runtime
from signet_mcp.sidecar.memory_text import generated_lines, is_signets, notes_in
from signet_mcp.templates import render
from signet_mcp.text import one_line

Edit = tuple[Operation[Any, Any], dict[str, Any]]


def take_in(
    runtime: Runtime, agent: str, text: str, deadline: float | None
) -> tuple[int, list[str]]:
    """Returns how many lines were taken, and why any were not. Doing it twice adds nothing.

    With a deadline, someone is waiting. Without one, it makes way for requests.
    """
    # Signet's own file is edited by its person. A foreign one was kept by some other agent.
    by_hand = is_signets(text)
    call = Call(runtime, Caller(agent, str(runtime.workspace.root), person=by_hand))
    with runtime.store.lock:
        edits = [*(_corrections(call, text) if by_hand else ()), *_additions(text)]
    taken, refusals = 0, []
    for operation, arguments in edits:
        if deadline is None:
            runtime.activity.wait_for_lull()
        elif time.monotonic() > deadline:
            break
        runtime.require_unfrozen()
        try:
            with runtime.store.transaction():
                operation.run(call, parse_request(operation.request, arguments))
            taken += 1
        except SignetError as error:
            refusals.append(str(error))
    return taken, refusals


def _additions(text: str) -> Iterator[Edit]:
    own = {render(f"context/{each.name}").lstrip("# ") for each in IN_MEMORY_FILE if each.headed}
    for note in notes_in(text):
        # Anyone else's heading says what its lines are about.
        subject = f"{note.heading}: " if note.heading and note.heading not in own else ""
        yield store_memory, {"content": subject + note.text, "scope": "global"}


def _corrections(call: Call, text: str) -> Iterator[Edit]:
    """A line whose row is no longer current comes from an editor's old copy, and is let go."""
    store = call.store
    current = visible_rows(store.catalog, agent_viewer(store, call.caller.agent, []))
    for evidence_id, line in generated_lines(text).items():
        if line and is_reworded(call, evidence_id, line):
            yield store_memory, {"content": line, "scope": "global"}
        row = store.evidence.find(evidence_id)
        if not (line and row and current[row.number]):
            continue
        whole = deliverable_text(store, row)
        as_written = [defused(one_line(whole, length)) for length in (USUAL_LENGTH, PINNED_LENGTH)]
        if whole != row.content or line in as_written:
            continue
        if as_written[row.pinned].endswith("…"):  # Replacing it would lose what was not shown.
            yield store_memory, {"content": line, "scope": "global"}
        else:
            yield modify_memory, {"id": row.id, "content": line, "reason": "edited in MEMORY.md"}
