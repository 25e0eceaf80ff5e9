"""The leader's side of a hook: a harness's payload in, and the reply that it expects out."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, replace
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
from signet_mcp.features.context.events import COMPACTION, END, POST_TOOL, PRE_TOOL, PROMPT, START
from signet_mcp.features.context.memory_file import MemoryFile
from signet_mcp.features.context.sections.earlier_work import pasted_fix
from signet_mcp.features.context.tool_calls import after_call, before_call
from signet_mcp.features.dreaming.schedule import Schedule
from signet_mcp.features.rules.learner import RuleLearner
from signet_mcp.features.rules.prompts import RecentPrompts, Typed
from signet_mcp.features.sessions.fixes import FailureIndex
from signet_mcp.features.team.link import TeamLink
from signet_mcp.schema import Request, Text
from signet_store.errors import StoreError
from signet_sync.harnesses.hook_io import (
    HookInput,
    HookTable,
    ToolCall,
    hook_table,
    injects,
    read_call,
    read_payload,
    shape_reply,
)
from signet_sync.tool_calls import describe
from signet_sync.typed_text import typed_part

# The sources of a session start after which the model has lost what it was given.
COMPACT = "compact"
FRESH_STARTS = ("clear", COMPACT)
LONGEST_KEY, LONGEST_PATH = 256, 1000
CATCH_UP_SECONDS = 1.0

_table_of = lru_cache(maxsize=32)(hook_table)


class HookRequest(Request):
    event: str
    payload: str  # As JSON, since it may hold anything.
    # Both in seconds since 1970.
    launched_at: float
    deadline: float


@dataclass(frozen=True)
class HookParts:
    """The long-lived parts that answering a hook needs."""

    context: ContextParts
    epochs: Epochs
    capture: LiveCapture
    learner: RuleLearner
    prompts: RecentPrompts
    schedule: Schedule
    failures: FailureIndex
    team: TeamLink


@operation("hook", "free", "agent")
def answer_hook(call: Call, request: HookRequest, parts: HookParts) -> Text:
    harness = call.caller.harness or ""
    if not (table := _table_of(harness)):
        raise SignetError(
            f"No harness with hooks is named {harness[:80]!r}. "
            "`signet connect --help` lists the names."
        )
    payload, event = json.loads(request.payload), request.event
    sent = HookInput(*map(_sound, read_payload(table, payload)))
    recipient = _recipient(call, parts.context, sent, table["cap"], request.launched_at)
    if event in (PRE_TOOL, POST_TOOL):
        return Text(content=_at_call(recipient, parts, request, table, read_call(table, payload)))
    if event == COMPACTION or (event == START and sent.source in FRESH_STARTS):
        open_epoch(recipient, parts.epochs)
    starting = event == START and injects(table, START)
    if event == PROMPT:
        comes_with_prompt = not injects(table, START)
        starting = start_is_due(recipient, parts.epochs, comes_with_prompt=comes_with_prompt)
    if starting and sent.session and sent.source == COMPACT:  # Its own last turns are wanted.
        key = recipient.session_key
        hand_over(recipient.call, parts.capture, harness, key, sent.transcript, read=True)
    text = _context(recipient, parts, request, sent, starting)
    if sent.session and (event != PROMPT or starting):
        read, key = event not in (START, PROMPT), recipient.session_key
        hand_over(recipient.call, parts.capture, harness, key, sent.transcript, read=read)
    if event == END:
        parts.schedule.session_ended()
        if (team := call.runtime.settings.team).url and team.personal:
            # A container may not outlive its session.
            patience = min(team.wait_seconds, request.deadline - time.time()) / 3
            wait_until_captured(call.runtime, parts.capture, max(patience, 0))
            parts.team.catch_up(patience)
    return Text(content=shape_reply(table, event, text))


def _context(
    recipient: Recipient, parts: HookParts, request: HookRequest, sent: HookInput, starting: bool
) -> str:
    if starting or request.event == PROMPT:
        patience = recipient.call.runtime.settings.team.wait_seconds / 3
        parts.team.catch_up(min(patience, (request.deadline - time.time()) / 4))
    if starting:
        _catch_up(
            recipient.call, parts, min(CATCH_UP_SECONDS, (request.deadline - time.time()) / 2)
        )
    if request.event != PROMPT:
        epochs, compacted = parts.epochs, sent.source == COMPACT
        return (
            at_start(recipient, epochs, request.deadline, compacted=compacted) if starting else ""
        )
    typed, caller = typed_part(sent.prompt), recipient.call.caller
    session = caller.agent, caller.harness or "", recipient.session_key
    if typed and parts.prompts.note(Typed(*session, caller.cwd, typed)):
        is_wanted = recipient.call.runtime.settings.context.prompt_recall != "off"
        recipient = replace(recipient, is_correction=is_wanted)
    fix = pasted_fix(parts.failures)
    return with_prompt(recipient, parts.epochs, typed, request.deadline, starting=starting, fix=fix)


def _at_call(
    recipient: Recipient, parts: HookParts, request: HookRequest, table: HookTable, sent: ToolCall
) -> str:
    action = describe(sent.name, sent.arguments)
    if request.event == POST_TOOL and action.kind == "command" and injects(table, POST_TOOL):
        fix = after_call(
            recipient, parts.epochs, parts.failures, action.command, sent.result, request.deadline
        )
        return shape_reply(table, POST_TOOL, fix)
    if request.event != PRE_TOOL or not injects(table, "deny"):
        return ""
    prompts = parts.prompts.of_agent(recipient.call.caller.agent)
    latest = next((each.text for each in prompts if each.session_key == recipient.session_key), "")
    advice = before_call(
        replace(recipient, prompt=latest),
        parts.epochs,
        action.command,
        action.paths if action.kind == "edit" else [],
        request.deadline,
    )
    return shape_reply(table, "deny" if advice.denies else PRE_TOOL, advice.text)


def _catch_up(call: Call, parts: HookParts, seconds: float) -> None:
    """The last session may have ended, or MEMORY.md been edited, only a moment ago."""
    deadline = time.monotonic() + seconds
    MemoryFile(call.runtime, parts.context, call.caller.agent).take_in_by(deadline)
    wait_until_captured(call.runtime, parts.capture, max(deadline - time.monotonic(), 0))
    with call.store.lock:
        parts.failures.catch_up()
    if call.runtime.settings.dreaming.background:
        with suppress(StoreError):  # On a full disk, what was learned before is still given.
            parts.learner.catch_up(deadline - time.monotonic())


def _recipient(
    call: Call, context_parts: ContextParts, sent: HookInput, cap: int, launched_at: float
) -> Recipient:
    if sent.cwd.startswith("/") and len(sent.cwd) < LONGEST_PATH:
        call = replace(call, caller=replace(call.caller, cwd=sent.cwd))
    session_key = clean(call.runtime, sent.session[:LONGEST_KEY])
    return Recipient(call, context_parts, cap, session_key, launched_at)


def _sound(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
