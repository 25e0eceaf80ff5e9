"""Whose a turn is and which project it belongs to, or that it is to be kept out."""

from dataclasses import dataclass
from pathlib import Path

from signet_mcp.capture.sessions import bypass_marker, conversation_id
from signet_mcp.memory.intake import clean
from signet_mcp.runtime import Runtime
from signet_mcp.scope.projects import ensure_project, find_project, is_excluded
from signet_store.captures import Captures
from signet_sync.transcripts import HARNESSES, Turn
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
    session: str  # The conversation's id, a slash, and what sets this strand of it apart.
    session_key: str
    scope: str  # With a turn's key, this makes its id.


def conversation_of(turn: Turn) -> str:
    """A harness's keys are unique, and cover its subagents. Anyone else's may repeat."""
    thread = "" if turn.harness in HARNESSES else turn.thread
    return conversation_id(turn.harness, turn.session_key, thread)


def place(runtime: Runtime, turn: Turn, defaults: Defaults) -> Placement | None:
    """Hold the store's lock. The answer holds for every turn of the same thread."""
    store, conversation = runtime.store, conversation_of(turn)
    known = Captures(store.database).conversation(conversation)
    if known and known.state == "forgotten":
        return None
    if bypass_marker(runtime.workspace, conversation).exists():
        return None
    recorded = _folder(turn.cwd) or _folder(known.cwd if known else None)
    named = clean(runtime, turn.project) or defaults.project
    cwd = (defaults.cwd or recorded) if named else (recorded or defaults.cwd)
    if (recorded and is_excluded(store, recorded)) or is_excluded(store, cwd, named):
        return None
    project = ensure_project(store, cwd or "/", named) if cwd or named else None
    agent = (known and known.agent) or defaults.agent
    # The same turn may be filed under another project too, but never twice under its own.
    chosen = named or (defaults.cwd and not recorded)
    is_moved = project and chosen and not (recorded and find_project(store, recorded) == project)
    scope = f"{agent}/{project.id}" if project and is_moved else agent
    return Placement(
        agent=agent,
        project=project.id if project else None,
        harness=clean(runtime, turn.harness),
        session=f"{conversation}/{digest(turn.thread, scope)[:8]}",
        session_key=clean(runtime, turn.session_key),
        scope=scope,
    )


def _folder(cwd: str | None) -> str | None:
    if cwd and "\0" not in cwd and len(cwd) < _LONGEST_PATH:
        return str("/" / Path(cwd))
    return None
