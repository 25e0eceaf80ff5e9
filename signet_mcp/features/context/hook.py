"""The leader's side of a hook: a harness's payload in, and the reply that it expects out."""

import json
import time
from dataclasses import replace
from functools import lru_cache

from signet_mcp.core.intake import clean
from signet_mcp.core.operation import Call, operation
from signet_mcp.errors import SignetError
from signet_mcp.features.capture.live import LiveCapture, hand_over, wait_until_captured
from signet_mcp.features.context.compose import ContextParts, Recipient
from signet_mcp.features.context.delivery import (
    Epochs,
    at_start,
    open_epoch,
    start_is_due,
    with_prompt,
)
from signet_mcp.features.context.events import COMPACTION, END, PROMPT, START
from signet_mcp.features.context.memory_file import MemoryFile
from signet_mcp.features.dreaming.schedule import Schedule
from signet_mcp.schema import Request, Text
from signet_sync.harnesses.hook_io import HookInput, hook_table, injects, read_payload, shape_reply
from signet_sync.typed_text import Blocks, without_injections

# The sources of a session start after which the model has lost what it was given.
FRESH_STARTS = ("clear", "compact")
LONGEST_KEY, LONGEST_PATH = 256, 1000
CATCH_UP_SECONDS = 1.0

_table_of = lru_cache(maxsize=32)(hook_table)
_OTHER_HOOKS = Blocks("hook_context")


class HookRequest(Request):
    event: str
    payload: str  # As JSON, since it may hold anything.
    # Both in seconds since 1970.
    launched_at: float
    deadline: float


@operation("hook", "free", "agent")
def answer_hook(
    call: Call,
    request: HookRequest,
    capture: LiveCapture,
    schedule: Schedule,
    epochs: Epochs,
    context_parts: ContextParts,
) -> Text:
    harness = call.caller.harness or ""
    if not (table := _table_of(harness)):
        raise SignetError(
            f"No harness with hooks is named {harness[:80]!r}. "
            "`signet connect --help` lists the names."
        )
    sent = HookInput(*map(_sound, read_payload(table, json.loads(request.payload))))
    recipient = _recipient(call, context_parts, sent, table["cap"], request.launched_at)
    event = request.event
    if event == COMPACTION or (event == START and sent.source in FRESH_STARTS):
        open_epoch(recipient, epochs)
    starting = event == START and injects(table, START)
    if event == PROMPT:
        starting = start_is_due(recipient, epochs, comes_with_prompt=not injects(table, START))
    text = _context(recipient, context_parts, capture, epochs, request, sent.prompt, starting)
    if sent.session and (event != PROMPT or starting):
        read = event not in (START, PROMPT)
        hand_over(
            recipient.call, capture, harness, recipient.session_key, sent.transcript, read=read
        )
    if event == END:
        schedule.session_ended()
    return Text(content=shape_reply(table, event, text))


def _context(
    recipient: Recipient,
    context_parts: ContextParts,
    capture: LiveCapture,
    epochs: Epochs,
    request: HookRequest,
    prompt: str,
    starting: bool,
) -> str:
    if starting:
        _catch_up(
            recipient.call,
            context_parts,
            capture,
            min(CATCH_UP_SECONDS, (request.deadline - time.time()) / 2),
        )
    if request.event == PROMPT:
        typed = without_injections(_OTHER_HOOKS.strip(prompt))
        return with_prompt(recipient, epochs, typed, request.deadline, starting=starting)
    return at_start(recipient, epochs, request.deadline) if starting else ""


def _catch_up(
    call: Call, context_parts: ContextParts, capture: LiveCapture, seconds: float
) -> None:
    """The last session may have ended, or MEMORY.md been edited, only a moment ago."""
    deadline = time.monotonic() + seconds
    MemoryFile(call.runtime, context_parts, call.caller.agent).take_in_by(deadline)
    wait_until_captured(call.runtime, capture, max(deadline - time.monotonic(), 0))


def _recipient(
    call: Call, context_parts: ContextParts, sent: HookInput, cap: int, launched_at: float
) -> Recipient:
    if sent.cwd.startswith("/") and len(sent.cwd) < LONGEST_PATH:
        call = replace(call, caller=replace(call.caller, cwd=sent.cwd))
    session_key = clean(call.runtime, sent.session[:LONGEST_KEY])
    return Recipient(call, context_parts, cap, session_key, launched_at)


def _sound(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
