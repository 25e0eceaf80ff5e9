"""What connecting or disconnecting did, or would do."""

from typing import Literal

from signet_mcp.operation import Record, Reply
from signet_sync.harnesses.installation import Installation
from signet_sync.harnesses.plan import Plan

Action = Literal["connect", "disconnect"]


class FileChange(Record):
    path: str
    change: str
    diff: str | None = None


class ConnectionChange(Reply):
    action: Action
    harness: str
    title: str
    dry_run: bool
    changes: list[FileChange]
    notes: list[str]

    @classmethod
    def of(
        cls, action: Action, installation: Installation, plan: Plan, dry_run: bool
    ) -> "ConnectionChange":
        harness = installation.harness
        return cls(
            action=action,
            harness=harness.name,
            title=harness.title,
            dry_run=dry_run,
            changes=[
                FileChange(
                    path=str(each.path), change=each.verb, diff=each.diff() if dry_run else None
                )
                for each in plan.visible()
            ],
            notes=list(harness.notes) if action == "connect" else [],
        )

    def text(self) -> str:
        if self.dry_run and self.changes:
            diffs = "".join(change.diff or "" for change in self.changes)
            return f"{diffs}\nThat is what would {self.action} {self.title}. Nothing was changed."
        if self.changes:
            heading = f"{self.action.capitalize()}ed {self.title}. It applies to new sessions."
        else:
            state = "already connected" if self.action == "connect" else "not connected"
            heading = f"{self.title} is {state}; none of its files need to change."
        return "\n".join([heading, *self.files(), *(f"  Note: {note}" for note in self.notes)])

    def files(self) -> list[str]:
        return [f"  {change.change:<6} {change.path}" for change in self.changes]


class Disconnections(Reply):
    harnesses: list[ConnectionChange]

    def text(self) -> str:
        return "\n".join(each.text() for each in self.harnesses) or "No harness is connected."
