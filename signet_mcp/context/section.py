"""A section of context: what it offers a session, and how that is shown again later."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from signet_mcp.context.framing import RECALLED
from signet_mcp.knowledge.keeper import graph_of
from signet_mcp.knowledge.outdated import wholly_outdated
from signet_mcp.memory.visibility import Viewer, agent_viewer, viewer_of, visible_rows
from signet_mcp.operation import Call
from signet_mcp.recall.fusion import Match
from signet_store.catalog import Mask


class Ref(NamedTuple):
    """What an item was made from. This is recorded, and its text never is."""

    id: str
    start: int = 0
    length: int = 0


class Item(NamedTuple):
    ref: Ref
    text: str


class Offer(NamedTuple):
    items: Sequence[Item] = ()
    # How many more there are, past any that could fit.
    more: int = 0
    degraded: Sequence[str] = ()


@dataclass(frozen=True)
class Scene:
    """Whom context is for. Sections see it under the store's lock."""

    call: Call
    cap: int
    session_key: str = ""
    # When the hook's process started, in seconds since 1970. None outside a hook.
    launched_at: float | None = None
    # What bears on the prompt, best first.
    matches: Sequence[Match] = ()
    # The ids that the session has had in this epoch.
    given: Collection[str] = ()
    # For a file, which any project and agent can read: global memory only, and nothing private.
    public: bool = False
    # For an instruction file: only what a person confirmed or stated.
    vouched: bool = False

    @cached_property
    def viewer(self) -> Viewer:
        call = self.call
        return agent_viewer(call.store, call.caller.agent, []) if self.public else viewer_of(call)

    @cached_property
    def rows(self) -> Mask:
        """The evidence that may be shown here, and that holds today."""
        catalog, now = self.call.store.catalog, self.call.now.timestamp()
        rows = visible_rows(catalog, self.viewer)
        rows &= ~((catalog.rows["valid_until"] < now) | (catalog.rows["valid_from"] > now))
        rows &= ~wholly_outdated(graph_of(self.call.runtime), catalog)
        if self.public:
            rows &= ~catalog.rows.flag("private")
        if self.vouched:
            rows &= catalog.where("origin", "person", "user")
        return rows


@dataclass(frozen=True)
class Section:
    name: str
    gather: Callable[[Scene], Offer]
    # An item's text as it was given, or None if it has been forgotten or has changed.
    show_again: Callable[[Call, Ref], str | None]
    # The part of the cap that it has first call on. What is left goes to sections in order.
    share: float = 0.0
    # Its heading is `prompts/context/<name>.md`, and its frame `frame_<frame>.md` there.
    headed: bool = True
    frame: str = RECALLED
