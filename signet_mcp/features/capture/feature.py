"""What capture adds to the product."""

from signet_mcp.core.feature import Feature, Job
from signet_mcp.core.operation import Call
from signet_mcp.core.status import Status
from signet_mcp.features.capture.forget import SESSION_TASKS, forget_session, recover_session
from signet_mcp.features.capture.imports import import_transcripts
from signet_mcp.features.capture.live import JOB, LiveCapture, capture_next
from signet_store.sessions import Captures

ADVICE = (
    "If the harness was just updated, update Signet too: this clears once a later session of that "
    "harness is read whole."
)


def _report(call: Call, status: Status, capture: LiveCapture) -> None:
    captures = Captures(call.store.database)
    status.pending["capture"] = capture.is_behind() + len(capture.backlog)
    status.last_capture = captures.last_captures()
    if problems := captures.current_problems():
        status.degrade(
            "capture_problem", f"{' '.join(each.rstrip('.') + '.' for each in problems)} {ADVICE}"
        )


CAPTURE = Feature(
    operations=[import_transcripts, forget_session, recover_session],
    jobs=[
        Job(JOB, capture_next, interval=600, yields=False),  # It makes way by itself.
        SESSION_TASKS,
    ],
    report=_report,
)
