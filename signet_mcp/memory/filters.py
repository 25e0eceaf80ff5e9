"""The filters that searching and listing share."""

from typing import Self

from pydantic import Field, model_validator

from signet_mcp.arguments import ClosingMoment, Moment, Name, Sentence, Tags, normal_tags
from signet_mcp.memory.visibility import viewer_of, visible_rows
from signet_mcp.operation import Call, Request
from signet_mcp.scope.projects import find_project
from signet_store.catalog import Mask
from signet_store.records import Kind

UNKNOWN_PROJECT = "unknown_project"


class Filters(Request):
    kind: Kind | None = None
    type: Name | None = None
    tags: Tags = Field(default_factory=list, description="Has all of these.")
    since: Moment | None = Field(None, description="ISO date or time; said or happened from then.")
    until: ClosingMoment | None = None
    project: Sentence | None = Field(None, description="A name or folder; default: this one.")
    all_projects: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` is later than `until`; swap them")
        return self

    def rows(self, call: Call) -> Mask:
        """The rows that the caller may see and that pass every filter."""
        catalog = call.store.catalog
        rows = visible_rows(catalog, viewer_of(call, self.project, all_projects=self.all_projects))
        if self.kind:
            rows &= catalog.where("kind", self.kind)
        if self.type:
            rows &= catalog.where("type", self.type.lower())
        for tag in normal_tags(self.tags):
            rows &= catalog.tagged(tag)
        if self.since:
            rows &= catalog.rows["occurred_at"] >= self.since.timestamp()
        if self.until:
            rows &= catalog.rows["occurred_at"] <= self.until.timestamp()
        return rows

    def degraded(self, call: Call) -> list[str]:
        """A misspelt project must not pass for one with no matches."""
        known = not self.project or find_project(call.store, call.caller.cwd, self.project)
        return [] if known else [UNKNOWN_PROJECT]
