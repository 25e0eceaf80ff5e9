"""What dreaming adds to the product."""

from signet_mcp.core.feature import Feature, Job, Prompt, Tool
from signet_mcp.core.operation import Call
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Spend, Status
from signet_mcp.features.dreaming import commands, tools
from signet_mcp.features.dreaming.passes import configured_dreamers, spent_today
from signet_mcp.features.dreaming.schedule import JOB, TICK_SECONDS, Schedule
from signet_mcp.features.knowledge import review


def _step(runtime: Runtime, schedule: Schedule) -> bool:
    return schedule.step()


def _report(call: Call, status: Status) -> None:
    runtime, settings = call.runtime, call.runtime.settings.dreaming
    status.pending["dreaming"], given_up = commands.count_backlog(
        runtime, configured_dreamers(runtime)
    )
    status.dreaming = Spend(
        dreamer=settings.provider,
        tokens_today=spent_today(runtime),
        daily_tokens=settings.daily_tokens,
    )
    if advice := commands.limit_advice(runtime):
        status.degrade("dreaming_limited", " ".join(advice))
    if given_up:
        status.degrade("dreaming_gave_up", commands.given_up_advice(given_up))


DREAMING = Feature(
    tools=[
        Tool("dreaming", tools.search_evidence, read_only=True),
        Tool("dreaming", review.list_attention, read_only=True),
        Tool("dreaming", tools.read_runbook, read_only=True),
        Tool("dreaming", review.report_hygiene, read_only=True),
        Tool("dreaming", tools.apply_operations, destructive=True),
    ],
    prompts=[Prompt("dreaming", tools.dream_prompt)],
    operations=[commands.dream, commands.preview, commands.pass_log],
    # It makes way by itself: `signet dream` is a request, and would otherwise wait for its own end.
    jobs=[Job(JOB, _step, interval=TICK_SECONDS, yields=False)],
    report=_report,
)
