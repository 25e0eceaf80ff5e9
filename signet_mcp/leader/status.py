"""The `status` operation."""

import os
from collections.abc import Sequence

from signet_mcp import __version__
from signet_mcp.core.feature import Feature
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.status import Leader, Status
from signet_mcp.features.recall.indexes import Model
from signet_mcp.schema import Request

# A leader that `status` itself started should not report the moment that its model takes to load.
MODEL_PATIENCE_SECONDS = 3.0


def status_of(features: Sequence[Feature], model: Model) -> Feature:
    @operation("status", "free", "operator", remote=True)
    def status(call: Call, request: Request) -> Status:
        runtime = call.runtime
        model.wait(MODEL_PATIENCE_SECONDS)
        report = Status(
            workspace=str(runtime.workspace.root),
            leader=Leader(
                pid=os.getpid(), version=__version__, servers=len(runtime.activity.attached)
            ),
            frozen=runtime.settings.frozen,
        )
        with call.store.lock:
            for feature in features:
                if feature.report:
                    feature.report(call, report)
        for code, advice in list(runtime.troubles.items()):
            report.degrade(code, advice)
        return _without_paths(report) if call.caller.is_remote else report

    return Feature(operations=[status])


def _without_paths(report: Status) -> Status:
    """Only what is listed here goes to a remote caller."""
    return Status(
        workspace="the team's server",
        leader=report.leader,
        frozen=report.frozen,
        counts=report.counts,
        pending=report.pending,
        degraded=report.degraded,
        advice=dict.fromkeys(report.advice, "`signet status` on the server says more."),
    )
