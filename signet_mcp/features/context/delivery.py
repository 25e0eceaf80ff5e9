"""Giving context to a session, once until it loses its context, and the record of that."""

import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import find_visible
from signet_mcp.features.context.compose import (
    Context,
    ContextParts,
    Item,
    Recipient,
    Ref,
    Section,
    compose,
)
from signet_mcp.features.context.sections.order import (
    AFTER_COMPACTION,
    AT_REPEATED_START,
    AT_START,
    BY_NAME,
    COMPACTED_WITH_PROMPT,
    START_WITH_PROMPT,
    WITH_PROMPT,
)
from signet_mcp.features.context.sections.relevant import with_matches
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.templates import render
from signet_mcp.text import unbroken
from signet_store.errors import StoreError
from signet_store.records import Evidence
from signet_store.sessions import Captures, Event, Injection, Injections
from signet_sync.harnesses.hook_io import harness_names

KEPT_DAYS = 30
SESSIONS_IN_MEMORY = 256
NOT_EVIDENCE = -1


class InjectionRecord(Record):
    """A context without its text, which may be forgotten later."""

    parts: dict[str, list[Ref]] = Field(default_factory=dict)
    left_out: dict[str, int] = Field(default_factory=dict)
    degraded: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, context: Context) -> "InjectionRecord":
        parts = {section.name: [item.ref for item in items] for section, items in context.parts}
        return cls(parts=parts, left_out=context.left_out, degraded=context.degraded)


@dataclass
class Epoch:
    """A stretch of a session in which its model keeps what it was given."""

    number: int = 0
    started: bool = False
    # The start context came too late for its hook, so the next prompt should bring it.
    owed: bool = False
    prompted: bool = False
    # Each id that was given, with its row once that has been looked up.
    ids: dict[str, int | None] = field(default_factory=dict)

    def note(self, event: Event, recipe: InjectionRecord) -> None:
        if event == "reset":
            self.number, self.started, self.ids = self.number + 1, False, {}
        if event == "start":
            self.started, self.owed = True, False
        self.ids |= {ref.id: None for refs in recipe.parts.values() for ref in refs}


class Epochs:
    """Use it under the store's lock."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.table = Injections(runtime.store.database)
        self._epochs: OrderedDict[tuple[str, str, str], Epoch] = OrderedDict()

    def epoch(self, recipient: Recipient) -> Epoch:
        if not recipient.session_key:
            return Epoch()
        key = _key(recipient)
        epoch = self._epochs[key] = self._epochs.get(key) or self._load(key)
        self._epochs.move_to_end(key)
        if len(self._epochs) > SESSIONS_IN_MEMORY:
            self._epochs.popitem(last=False)
        return epoch

    def rows_given(self, recipient: Recipient) -> list[int]:
        ids = self.epoch(recipient).ids
        if new := [each for each, row in ids.items() if row is None]:
            ids |= dict.fromkeys(new, NOT_EVIDENCE) | self._runtime.store.evidence.numbers_of(new)
        return [row for row in ids.values() if row is not None and row != NOT_EVIDENCE]

    def reset(self, recipient: Recipient) -> None:
        if (epoch := self.epoch(recipient)).started or epoch.ids:
            self.record(recipient, "reset", Context(), 0)

    def record(self, recipient: Recipient, event: Event, context: Context, size: int) -> None:
        epoch, recipe = self.epoch(recipient), InjectionRecord.of(context)
        epoch.note(event, recipe)
        if recipient.session_key and not self._runtime.settings.frozen:
            project = next(iter(recipient.viewer.projects or ()), None)
            now, content = recipient.call.now, recipe.model_dump_json()
            row = Injection(*_key(recipient), epoch.number, event, project, now, size, content)
            with suppress(StoreError):  # A full disk must not keep context from the session.
                self.table.add(row)

    def _load(self, key: tuple[str, str, str]) -> Epoch:
        epoch = Epoch()
        for injection in self.table.of_session(*key):
            epoch.note(injection.event, InjectionRecord.model_validate_json(injection.content))
            epoch.number = injection.epoch
        return epoch


def prune_injections(runtime: Runtime, epochs: Epochs) -> bool:
    epochs.table.prune(datetime.now(UTC) - timedelta(days=KEPT_DAYS))
    return False


def _key(recipient: Recipient) -> tuple[str, str, str]:
    return recipient.call.caller.agent, recipient.call.caller.harness or "", recipient.session_key


def open_epoch(recipient: Recipient, epochs: Epochs) -> None:
    """The session has lost what it was given."""
    with recipient.call.store.lock:
        epochs.reset(recipient)


def at_start(recipient: Recipient, epochs: Epochs, deadline: float, *, compacted: bool) -> str:
    with recipient.call.store.lock:
        epoch = epochs.epoch(recipient)
        if epoch.started and epoch.ids:
            stub = compose(AT_REPEATED_START, replace(recipient, given=epoch.ids))
            return give(recipient, epochs, "repeat", stub, deadline)
        epoch.owed = True
        context = compose(AFTER_COMPACTION if compacted else AT_START, recipient)
        return give(recipient, epochs, "start", context, deadline)


def start_is_due(recipient: Recipient, epochs: Epochs, *, comes_with_prompt: bool) -> bool:
    with recipient.call.store.lock:
        epoch = epochs.epoch(recipient)
    return epoch.owed or (comes_with_prompt and not epoch.started)


def with_prompt(
    recipient: Recipient,
    epochs: Epochs,
    prompt: str,
    deadline: float,
    *,
    starting: bool,
    fix: Section,
) -> str:
    store = recipient.call.store
    with store.lock:
        given = epochs.rows_given(recipient)
        recipient = replace(recipient, prompt=prompt, given=set(epochs.epoch(recipient).ids))
        epoch = epochs.epoch(recipient)
        is_follow_up, epoch.prompted = epoch.prompted, True
    recipient, degraded = with_matches(
        recipient, prompt, given, deadline, is_follow_up=is_follow_up
    )
    with store.lock:
        start = COMPACTED_WITH_PROMPT if epochs.epoch(recipient).number else START_WITH_PROMPT
        context = compose([*(start if starting else WITH_PROMPT), fix], recipient)
        if context.parts:
            context.degraded += degraded
        return give(recipient, epochs, "start" if starting else "prompt", context, deadline)


def give(
    recipient: Recipient, epochs: Epochs, event: Event, context: Context, deadline: float
) -> str:
    """Past its deadline the hook has gone, and the session must not be taken to have this."""
    text = context.text()
    if time.time() > deadline:
        return ""
    if text or event == "start":
        epochs.record(recipient, event, context, len(text.encode()))
    return text


class InjectionsRequest(Request):
    session_key: args.Name | None = None
    turn: args.Name | None = None  # Names one session, where two share a key.
    limit: args.Limit = 10
    offset: args.Offset = 0


class Given(Record):
    time: args.Timestamp
    agent: str
    harness: str
    session_key: str
    project: str | None
    epoch: int
    event: str
    size: int
    ids: list[str]
    left_out: dict[str, int]
    # False once something in it has been forgotten or has changed; a note stands in its place.
    exact: bool
    content: str

    def line(self) -> str:
        when, whom = args.format_moment(self.time), f"{self.harness} session {self.session_key}"
        return f"{when} {self.event}, {unbroken(whom)}, {self.size:,} bytes\n{self.content}"


class GivenList(Reply):
    injections: list[Given]

    def text(self) -> str:
        return "\n\n".join(map(Given.line, self.injections)) or "No hook has injected anything."


@operation("context_injections", "read", "readonly")
def list_injections(
    call: Call, request: InjectionsRequest, epochs: Epochs, context_parts: ContextParts
) -> GivenList:
    """Newest first. An agent sees its own sessions, and a person everyone's."""
    agent = None if call.caller.person else call.caller.agent
    key, harness = request.session_key, None
    if request.turn:
        turn = find_visible(call, request.turn)
        key, harness = turn.session_key or "", _harness_among_namesakes(call, turn)
        agent = agent or turn.agent
    latest = epochs.table.latest(agent, harness, key, request.offset + request.limit)
    return GivenList(
        injections=[
            _given(call, context_parts, injection) for injection in latest[request.offset :]
        ]
    )


def _harness_among_namesakes(call: Call, turn: Evidence) -> str | None:
    """An import need not name its harness. Alone with its key, it is whichever used that key."""
    numbers = Captures(call.store.database).turns_of(turn.session_key or "")
    threads = {str(call.store.catalog.label("session", number)) for number in numbers}
    is_alone = len({thread.partition("/")[0] for thread in threads}) == 1
    return None if is_alone and turn.harness not in harness_names() else turn.harness or ""


def _given(call: Call, context_parts: ContextParts, injection: Injection) -> Given:
    call = replace(call, caller=replace(call.caller, agent=injection.agent))
    recipe = InjectionRecord.model_validate_json(injection.content)
    recipient = Recipient(call, context_parts, 0)
    known = {BY_NAME[name]: refs for name, refs in recipe.parts.items() if name in BY_NAME}
    parts = [(each, [_again(recipient, each, ref) for ref in refs]) for each, refs in known.items()]
    items = [item for _, items in parts for item in items]
    return Given(
        time=injection.given_at,
        agent=injection.agent,
        harness=injection.harness,
        session_key=injection.session_key,
        project=project_name(call.store, injection.project),
        epoch=injection.epoch,
        event=injection.event,
        size=injection.size,
        ids=[item.ref.id for item in items],
        left_out=recipe.left_out,
        exact=len(known) == len(recipe.parts) and all(i.text != _gone(i.ref) for i in items),
        content=Context(parts, recipe.left_out, recipe.degraded).text(),
    )


def _again(recipient: Recipient, section: Section, ref: Ref) -> Item:
    return Item(ref, section.show_again(recipient, ref) or _gone(ref))


def _gone(ref: Ref) -> str:
    return render("context/gone", id=ref.id)
