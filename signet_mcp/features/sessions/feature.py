"""The sessions feature: its tools, and the jobs that follow failures and anchors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from signet_mcp.core.feature import Feature, Job, Tool
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.capture.actions import FAILURE
from signet_mcp.features.sessions.anchors import AnchorChecker
from signet_mcp.features.sessions.fixes import FailureIndex
from signet_mcp.features.sessions.history import file_history, project_file_history
from signet_mcp.features.sessions.operations import get_session, list_sessions
from signet_mcp.features.sessions.timeline import timeline
from signet_store.records import Entry

FAILURES_JOB, ANCHORS_JOB = "failures", "anchors"


def _index_failures(runtime: Runtime, failures: FailureIndex) -> bool:
    with runtime.store.lock:
        return failures.catch_up()


def _check_anchors(runtime: Runtime, checker: AnchorChecker) -> bool:
    return checker.step()


@contextmanager
def _following(runtime: Runtime) -> Iterator[None]:
    def added(entries: Sequence[Entry]) -> None:
        if any(entry.evidence.type == FAILURE for entry in entries):
            runtime.wake(FAILURES_JOB)

    runtime.store.evidence.on_added.append(added)
    runtime.store.evidence.on_transition.append(lambda *_: runtime.wake(FAILURES_JOB))
    yield


SESSIONS = Feature(
    tools=[
        Tool("memory", list_sessions, read_only=True),
        Tool("memory", get_session, read_only=True),
        Tool("memory", file_history, read_only=True),
    ],
    operations=[timeline, project_file_history],
    jobs=[
        Job(FAILURES_JOB, _index_failures, interval=60, yields=False, mutates=False),
        Job(ANCHORS_JOB, _check_anchors, interval=15, mutates=False),
    ],
    services=[_following],
)
