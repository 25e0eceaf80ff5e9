"""What each session has been given since it last lost its context."""

from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from pydantic import Field

from signet_mcp.context.composing import Context
from signet_mcp.context.section import Ref, Scene
from signet_mcp.operation import Record
from signet_mcp.runtime import Runtime
from signet_store.injections import Event, Injection, Injections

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
