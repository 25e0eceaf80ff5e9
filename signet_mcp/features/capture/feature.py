"""What capture adds to the product."""

from signet_mcp.capture.backlog import JOB, Backlog
from signet_mcp.capture.forgetting import forget_session, recover_session
from signet_mcp.capture.importing import import_transcripts
from signet_mcp.capture.live import capture_next
from signet_mcp.capture.watching import Watching, watching
from signet_mcp.feature import Feature, Job
from signet_mcp.operation import Call
from signet_mcp.status.report import Status
from signet_store.captures import Captures


def _report(call: Call, status: Status) -> None:
    runtime, captures = call.runtime, Captures(call.store.database)
    status.pending["capture"] = runtime.shared(Watching).is_behind() + len(runtime.shared(Backlog))
    status.last_capture = captures.last_captures()
    if problems := captures.current_problems():
        status.degrade("capture_problem", "; ".join(problems))


CAPTURE = Feature(
    operations=[import_transcripts, forget_session, recover_session],
    jobs=[Job(JOB, capture_next, interval=600, yields=False)],  # It makes way by itself.
    services=[watching],
    report=_report,
)
