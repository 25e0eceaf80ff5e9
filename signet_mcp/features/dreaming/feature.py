"""What dreaming adds to the product."""

from contextlib import AbstractContextManager, nullcontext

from signet_mcp.core.feature import Feature, Job, Spend, Status
from signet_mcp.core.operation import Call
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.dreaming import commands
from signet_mcp.features.dreaming.passes import roster, spent_today
from signet_mcp.features.dreaming.schedule import JOB, TICK_SECONDS, Schedule


def _listening(runtime: Runtime) -> AbstractContextManager[Schedule]:
    """The schedule must hear of every recovery, even one before the first pass."""
    return nullcontext(runtime.shared(Schedule))


def _step(runtime: Runtime) -> bool:
    return runtime.shared(Schedule).step()


def _report(call: Call, status: Status) -> None:
    runtime, settings = call.runtime, call.runtime.settings.dreaming
    status.pending["dreaming"], given_up = commands.count_backlog(runtime, roster(runtime))
    status.dreaming = Spend(
        dreamer=settings.provider,
        tokens_today=spent_today(runtime),
        daily_tokens=settings.daily_tokens,
    )
    if given_up:
        status.degrade("dreaming_gave_up", commands.given_up_advice(given_up))


DREAMING = Feature(
    operations=[commands.dream, commands.preview, commands.pass_log],
    # It makes way by itself: `signet dream` is a request, and would otherwise wait for its own end.
    jobs=[Job(JOB, _step, interval=TICK_SECONDS, yields=False)],
    services=[_listening],
    report=_report,
)
