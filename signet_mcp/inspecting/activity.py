"""How much was saved and said on each recent day."""

from datetime import date, timedelta

import numpy as np
from pydantic import Field

from signet_mcp.memory.visibility import viewer_of, visible_rows
from signet_mcp.operation import Call, Record, Reply, Request, operation

DAY_SECONDS = 86400


class ActivityRequest(Request):
    days: int = Field(30, ge=1, le=366)


class Day(Record):
    date: date
    memories: int
    turns: int


class Activity(Reply):
    days: list[Day]
    harnesses: list[str]  # Those that are connected.

    def text(self) -> str:
        return "\n".join(f"{day.date}: {day.memories} saved, {day.turns} said" for day in self.days)


@operation("activity", "read")
def recent_activity(call: Call, request: ActivityRequest) -> Activity:
    """Days are in UTC, oldest first."""
    catalog = call.store.catalog
    ago = call.now.timestamp() // DAY_SECONDS - catalog.rows["occurred_at"] // DAY_SECONDS
    rows = visible_rows(catalog, viewer_of(call, all_projects=True))
    rows &= (ago >= 0) & (ago < request.days)
    memories, turns = (
        np.bincount(ago[rows & catalog.where("kind", kind)].astype(int), minlength=request.days)
        for kind in ("memory", "turn")
    )
    days = [
        Day(
            date=call.now.date() - timedelta(days=n), memories=int(memories[n]), turns=int(turns[n])
        )
        for n in reversed(range(request.days))
    ]
    return Activity(days=days, harnesses=sorted(call.runtime.settings.harnesses))
