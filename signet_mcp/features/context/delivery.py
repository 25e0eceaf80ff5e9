"""Giving context to a session, once until it loses its context, and the record of that."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.context.compose import Context, Item, Ref, Scene, Section, compose
from signet_mcp.features.context.sections.order import (
    AT_REPEATED_START,
    AT_START,
    BY_NAME,
    WITH_PROMPT,
)
from signet_mcp.features.context.sections.relevant import with_matches
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.templates import render
from signet_mcp.text import unbroken
from signet_store.sessions import Event, Injection, Injections

KEPT_DAYS = 30
SESSIONS_IN_MEMORY = 256
NOT_EVIDENCE = -1


class Recipe(Record):
    """A context without its text, which may be forgotten later."""

    parts: dict[str, list[Ref]] = Field(default_factory=dict)
    left_out: dict[str, int] = Field(default_factory=dict)
    degraded: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, context: Context) -> "Recipe":
        parts = {section.name: [item.ref for item in items] for section, items in context.parts}
        return cls(parts=parts, left_out=context.left_out, degraded=context.degraded)


@dataclass
class Epoch:
    """A stretch of a session in which its model keeps what it was given."""

    number: int = 0
    started: bool = False
    # The start context came too late for its hook, so the next prompt should bring it.
    owed: bool = False
    # Each id that was given, with its row once that has been looked up.
    ids: dict[str, int | None] = field(default_factory=dict)

    def note(self, event: Event, recipe: Recipe) -> None:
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

    def epoch(self, scene: Scene) -> Epoch:
        if not scene.session_key:
            return Epoch()
        key = _key(scene)
        epoch = self._epochs[key] = self._epochs.get(key) or self._load(key)
        self._epochs.move_to_end(key)
        if len(self._epochs) > SESSIONS_IN_MEMORY:
            self._epochs.popitem(last=False)
        return epoch

    def rows_given(self, scene: Scene) -> list[int]:
        ids = self.epoch(scene).ids
        if new := [each for each, row in ids.items() if row is None]:
            ids |= dict.fromkeys(new, NOT_EVIDENCE) | self._runtime.store.evidence.numbers_of(new)
        return [row for row in ids.values() if row is not None and row != NOT_EVIDENCE]

    def reset(self, scene: Scene) -> None:
        if (epoch := self.epoch(scene)).started or epoch.ids:
            self.record(scene, "reset", Context(), 0)

    def record(self, scene: Scene, event: Event, context: Context, size: int) -> None:
        epoch, recipe = self.epoch(scene), Recipe.of(context)
        epoch.note(event, recipe)
        if scene.session_key and not self._runtime.settings.frozen:
            project = next(iter(scene.viewer.projects or ()), None)
            now, content = scene.call.now, recipe.model_dump_json()
            row = Injection(*_key(scene), epoch.number, event, project, now, size, content)
            self.table.add(row)

    def _load(self, key: tuple[str, str, str]) -> Epoch:
        epoch = Epoch()
        for injection in self.table.of_session(*key):
            epoch.note(injection.event, Recipe.model_validate_json(injection.content))
            epoch.number = injection.epoch
        return epoch


def prune_injections(runtime: Runtime) -> bool:
    runtime.shared(Epochs).table.prune(datetime.now(UTC) - timedelta(days=KEPT_DAYS))
    return False


def _key(scene: Scene) -> tuple[str, str, str]:
    return scene.call.caller.agent, scene.call.caller.harness or "", scene.session_key


def open_epoch(scene: Scene) -> None:
    """The session has lost what it was given."""
    with scene.call.store.lock:
        scene.call.runtime.shared(Epochs).reset(scene)


def at_start(scene: Scene, deadline: float) -> str:
    with scene.call.store.lock:
        epoch = scene.call.runtime.shared(Epochs).epoch(scene)
        if epoch.started and epoch.ids:
            stub = compose(AT_REPEATED_START, replace(scene, given=epoch.ids))
            return _give(scene, "repeat", stub, deadline)
        epoch.owed = True
        return _give(scene, "start", compose(AT_START, scene), deadline)


def start_is_due(scene: Scene, *, comes_with_prompt: bool) -> bool:
    with scene.call.store.lock:
        epoch = scene.call.runtime.shared(Epochs).epoch(scene)
    return epoch.owed or (comes_with_prompt and not epoch.started)


def with_prompt(scene: Scene, prompt: str, deadline: float, *, starting: bool) -> str:
    epochs, store = scene.call.runtime.shared(Epochs), scene.call.store
    with store.lock:
        given = epochs.rows_given(scene)
    scene, degraded = with_matches(scene, prompt, given)
    with store.lock:
        context = compose([*WITH_PROMPT, *AT_START] if starting else WITH_PROMPT, scene)
        if context.parts:
            context.degraded += degraded
        return _give(scene, "start" if starting else "prompt", context, deadline)


def _give(scene: Scene, event: Event, context: Context, deadline: float) -> str:
    """Past its deadline the hook has gone, and the session must not be taken to have this."""
    text = context.text()
    if time.time() > deadline:
        return ""
    if text or event == "start":
        scene.call.runtime.shared(Epochs).record(scene, event, context, len(text.encode()))
    return text


class InjectionsRequest(Request):
    session_key: args.Name | None = None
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


@operation("context_injections", "read")
def list_injections(call: Call, request: InjectionsRequest) -> GivenList:
    """Newest first. An agent sees its own sessions, and a person everyone's."""
    agent = None if call.caller.person else call.caller.agent
    stop = request.offset + request.limit
    latest = call.runtime.shared(Epochs).table.latest(agent, request.session_key, stop)
    return GivenList(injections=[_given(call, injection) for injection in latest[request.offset :]])


def _given(call: Call, injection: Injection) -> Given:
    call = replace(call, caller=replace(call.caller, agent=injection.agent))
    recipe = Recipe.model_validate_json(injection.content)
    known = {BY_NAME[name]: refs for name, refs in recipe.parts.items() if name in BY_NAME}
    parts = [(each, [_again(call, each, ref) for ref in refs]) for each, refs in known.items()]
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


def _again(call: Call, section: Section, ref: Ref) -> Item:
    return Item(ref, section.show_again(call, ref) or _gone(ref))


def _gone(ref: Ref) -> str:
    return render("context/gone", id=ref.id)
