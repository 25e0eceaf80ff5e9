"""Whose a turn is and which project it belongs to, or that it is to be kept out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from signet_mcp.core.intake import clean, new_id
from signet_mcp.core.projects import ensure_project, find_project, is_excluded
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.capture.sessions import bypassed_among, conversation_id
from signet_mcp.workspace import DREAMING_FOLDER
from signet_store.sessions import Captures, Conversation
from signet_sync.transcripts import HARNESSES, Thread
from signet_sync.transcripts.turns import digest

_LONGEST_PATH = 1000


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
    session: str  # The conversation's id, a slash, and what sets this thread of it apart.
    scope: str  # With a turn's key, this makes its id.

    def id_of(self, key: str) -> str:
        return new_id("turn", f"{self.scope}/{key}")


@dataclass(frozen=True)
class _Filing:
    project: str | None
    # Chosen by whoever imports: the same turn may be filed both there and under its own project.
    is_chosen: bool


def conversation_of(thread: Thread) -> str:
    """A harness's keys are unique, and cover its subagents. Anyone else's may repeat."""
    name = "" if thread.harness in HARNESSES else thread.name
    return conversation_id(thread.harness, thread.session_key, name)


class Placer:
    """Good for one hold of the store's lock, during which it looks each thing up only once."""

    def __init__(self, runtime: Runtime, defaults: Defaults) -> None:
        self._runtime, self._defaults = runtime, defaults
        self._filing = cache(self._look_up_filing)
        self._clean = cache(lambda text: clean(runtime, text))

    def place(self, threads: Iterable[Thread]) -> dict[Thread, Placement]:
        """Threads that are to be kept out get no placement."""
        ids = {thread: conversation_of(thread) for thread in dict.fromkeys(threads)}
        conversations = Captures(self._runtime.store.database).conversations(ids.values())
        bypassed, placed = bypassed_among(self._runtime.workspace, ids.values()), {}
        for thread, id in ids.items():
            known = conversations.get(id)
            if id in bypassed or (known and known.state == "forgotten"):
                continue
            if filing := self._filing(thread.cwd or (known and known.cwd), thread.project):
                placed[thread] = self._placement(thread, known, filing)
        return placed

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

    def _placement(self, thread: Thread, known: Conversation | None, filing: _Filing) -> Placement:
        agent = (known and known.agent) or self._defaults.agent
        scope = f"{agent}/{filing.project}" if filing.is_chosen else agent
        return Placement(
            agent=agent,
            project=filing.project,
            harness=self._clean(thread.harness),
            session=f"{conversation_of(thread)}/{digest(thread.name, scope)[:8]}",
            scope=scope,
        )


def _folder(cwd: str | None) -> str | None:
    if cwd and "\0" not in cwd and len(cwd) < _LONGEST_PATH:
        return str("/" / Path(cwd))
    return None
