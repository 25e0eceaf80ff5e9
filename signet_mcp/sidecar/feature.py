"""What the sidecar adds to the product."""

from signet_mcp.feature import Feature, Job
from signet_mcp.operation import Call, Record, Reply, Request, operation
from signet_mcp.sidecar.blocks import set_aside_folder
from signet_mcp.sidecar.journal import Journal
from signet_mcp.sidecar.keeper import IDENTITY_JOB, MEMORY_JOB, keeping, sync_identity, sync_memory
from signet_mcp.status.report import Status

# For what no file or row announces: a fact that expires, a read policy, a mended permission.
RECHECK_SECONDS = 60


class EventsRequest(Request):
    after: float = 0  # Seconds since 1970.


class Event(Record):
    at: float
    event: str


class Events(Reply):
    events: list[Event]

    def text(self) -> str:
        return "\n".join(each.event for each in self.events)


@operation("sidecar_events", "free")
def sidecar_events(call: Call, request: EventsRequest) -> Events:
    events = list(call.runtime.shared(Journal).events)
    return Events(events=[Event(at=at, event=event) for at, event in events if at > request.after])


def _report(call: Call, status: Status) -> None:
    if copies := sorted(set_aside_folder(call.runtime.workspace).glob("*.md")):
        status.degrade(
            "identity_edit_set_aside",
            f"A hand edit inside a managed block was set aside in {', '.join(map(str, copies))}. "
            f"Move what you want to keep into {call.runtime.workspace.root / 'AGENTS.md'}, "
            "then delete the copy.",
        )


SIDECAR = Feature(
    operations=[sidecar_events],
    jobs=[
        Job(IDENTITY_JOB, sync_identity, RECHECK_SECONDS, yields=False, mutates=False),
        Job(MEMORY_JOB, sync_memory, RECHECK_SECONDS, mutates=False),
    ],
    services=[keeping],
    report=_report,
)
