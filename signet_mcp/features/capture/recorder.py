"""Whose a turn is and which project it belongs to, or that it is to be kept out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from signet_mcp.capture.sessions import bypassed_among, conversation_id
from signet_mcp.memory.intake import clean
from signet_mcp.runtime import Runtime
from signet_mcp.scope.projects import ensure_project, find_project, is_excluded
from signet_mcp.workspace import DREAMING_FOLDER
from signet_store.captures import Captures, Conversation
from signet_sync.transcripts import HARNESSES, Turn
from signet_sync.transcripts.turns import digest

_LONGEST_PATH = 1000

Thread = tuple[str, ...]


@dataclass(frozen=True)
class Defaults:
    """What applies to a turn where its transcript and its session's hooks are silent."""

    agent: str
    cwd: str | None = None
    project: str | None = None  # Stands in for the folder, even for one that a harness recorded.


@dataclass(frozen=True)
class Placement:
    agent: str
    project: str | None
    harness: str
    session: str  # The conversation's id, a slash, and what sets this strand of it apart.
    scope: str  # With a turn's key, this makes its id.


@dataclass(frozen=True)
class _Filing:
    project: str | None
    # Chosen by whoever imports: the same turn may be filed both there and under its own project.
    is_chosen: bool


def thread_of(turn: Turn) -> Thread:
    """Turns that agree in this are placed alike."""
    return turn.harness, turn.session_key, turn.thread, turn.cwd, turn.project


def conversation_of(turn: Turn) -> str:
    """A harness's keys are unique, and cover its subagents. Anyone else's may repeat."""
    thread = "" if turn.harness in HARNESSES else turn.thread
    return conversation_id(turn.harness, turn.session_key, thread)


class Placer:
    """Good for one hold of the store's lock, during which it looks each thing up only once."""

    def __init__(self, runtime: Runtime, defaults: Defaults) -> None:
        self._runtime, self._defaults = runtime, defaults
        self._filing = cache(self._look_up_filing)
        self._clean = cache(lambda text: clean(runtime, text))

    def place(self, turns: Iterable[Turn]) -> dict[Thread, Placement]:
        """Threads that are to be kept out get no placement."""
        return {
            thread: self._placement(turn, known, filing)
            for thread, turn, known, filing in self._admitted(turns)
        }

    def admitted(self, turns: Iterable[Turn]) -> set[Thread]:
        return {thread for thread, *_ in self._admitted(turns)}

    def _admitted(
        self, turns: Iterable[Turn]
    ) -> Iterable[tuple[Thread, Turn, Conversation | None, _Filing]]:
        threads = {thread_of(turn): turn for turn in turns}
        ids = {thread: conversation_of(turn) for thread, turn in threads.items()}
        conversations = Captures(self._runtime.store.database).conversations(ids.values())
        bypassed = bypassed_among(self._runtime.workspace, ids.values())
        for thread, turn in threads.items():
            known = conversations.get(ids[thread])
            if ids[thread] in bypassed or (known and known.state == "forgotten"):
                continue
            if filing := self._filing(turn.cwd or (known and known.cwd), turn.project):
                yield thread, turn, known, filing

    def _look_up_filing(self, own_cwd: str | None, own_project: str) -> _Filing | None:
        store, defaults, recorded = self._runtime.store, self._defaults, _folder(own_cwd)
        named = self._clean(own_project) or defaults.project
        cwd = (defaults.cwd or recorded) if named else (recorded or defaults.cwd)
        if recorded and Path(recorded).name.startswith(DREAMING_FOLDER):
            return None
        if is_excluded(store, recorded) or is_excluded(store, cwd, named):
            return None
        if not (cwd or named):
            return _Filing(None, is_chosen=False)
        project = ensure_project(store, cwd or "/", named)
        own = find_project(store, recorded) if recorded else None
        return _Filing(project.id, is_chosen=own is None or own.id != project.id)

    def _placement(self, turn: Turn, known: Conversation | None, filing: _Filing) -> Placement:
        agent = (known and known.agent) or self._defaults.agent
        scope = f"{agent}/{filing.project}" if filing.is_chosen else agent
        return Placement(
            agent=agent,
            project=filing.project,
            harness=self._clean(turn.harness),
            session=f"{conversation_of(turn)}/{digest(turn.thread, scope)[:8]}",
            scope=scope,
        )


def _folder(cwd: str | None) -> str | None:
    if cwd and "\0" not in cwd and len(cwd) < _LONGEST_PATH:
        return str("/" / Path(cwd))
    return None
