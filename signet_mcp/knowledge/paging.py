"""What the graph's listings share: where to look, and how much to return."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.knowledge.view import View, view_of
from signet_mcp.memory.summary import REPLY_BUDGET
from signet_mcp.operation import Call, Reply, Request
from signet_mcp.scope.projects import require_project

Item = TypeVar("Item")


class Scoped(Request):
    """Models are not told of these, since every listed argument costs tokens in every session."""

    project: SkipJsonSchema[args.Sentence | None] = None
    all_projects: SkipJsonSchema[bool] = False

    def view(self, call: Call) -> View:
        if self.project:
            require_project(call.store, call.caller.cwd, self.project)
        return view_of(call, self.project, all_projects=self.all_projects)


class Paged(Scoped):
    offset: args.Offset = 0
    limit: SkipJsonSchema[args.Limit] = 50

    def page(
        self, items: Sequence[Item], record: Callable[[Item], BaseModel]
    ) -> tuple[list[Any], dict[str, Any]]:
        """As many records as fit in a reply, and the fields of its `Page`."""
        records, size = [], 0
        for item in items[self.offset : self.offset + self.limit]:
            records.append(record(item))
            if (size := size + len(records[-1].model_dump_json(exclude_none=True))) > REPLY_BUDGET:
                break
        stop = self.offset + len(records)
        return records, {"total": len(items), "next_offset": stop if stop < len(items) else None}


class Page(Reply):
    total: int
    next_offset: int | None

    def lines(self) -> list[str]:
        raise NotImplementedError

    def text(self) -> str:
        more = f"There are {self.total} in all: ask again with offset {self.next_offset}."
        return "\n".join([*(self.lines() or ["None."]), *([more] if self.next_offset else [])])


def require_entities(view: View, name: str) -> set[str]:
    if entities := view.entities_named(name):
        return entities
    near = dict.fromkeys(claim.words.entity for claim in view.related([name], 20))
    hint = f"Try {', '.join(map(repr, list(near)[:3]))}, or list" if near else "List"
    raise SignetError(f"There is no entity {name!r} here. {hint} them with the knowledge tree.")
