"""The context feature: hooks, MCP prompts, the sidecar, and what sessions were given."""

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.feature import Feature, Job, Prompt
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.status import Status
from signet_mcp.features.context.blocks import set_aside_folder
from signet_mcp.features.context.compose import ContextParts, Recipient, compose
from signet_mcp.features.context.delivery import list_injections, prune_injections
from signet_mcp.features.context.hook import answer_hook
from signet_mcp.features.context.rule_page import rule_page
from signet_mcp.features.context.sections.order import AT_START
from signet_mcp.features.context.sidecar import (
    IDENTITY_JOB,
    MEMORY_JOB,
    sync_identity,
    sync_memory,
)
from signet_mcp.features.context.stats import stats
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.features.recall.search import SearchRequest, search_memory
from signet_mcp.safety.framing import defused, framed
from signet_mcp.schema import Record, Reply, Request, Text
from signet_mcp.templates import render

PROMPT_CAP = 16_000


class SessionStartPrompt(Request):
    """Start with what Signet knows about this project."""


class RememberPrompt(Request):
    """Save something for later sessions and other agents."""

    content: args.Content | None = Field(
        None, description="What to remember; default: what this conversation has settled."
    )


class RecallPrompt(Request):
    """Bring in what Signet remembers about a subject."""

    query: args.Query = Field(description="What to look for.")


class HandoffPrompt(Request):
    """Save a summary that the next session starts with, in any harness."""

    note: args.Sentence | None = Field(None, description="Anything that it should stress.")


@operation("prompt_session_start", "read", "readonly", remote=True)
def session_start_prompt(
    call: Call, request: SessionStartPrompt, context_parts: ContextParts
) -> Text:
    context = compose(AT_START, Recipient(call, context_parts, PROMPT_CAP))
    return Text(content=context.text() or render("context/nothing"))


@operation("prompt_remember", "read", "readonly", remote=True)
def remember_prompt(call: Call, request: RememberPrompt) -> Text:
    if request.content is None:
        return Text(content=render("remember_conversation"))
    return Text(content=render("remember", content=request.content))


@operation("prompt_recall", "free", "readonly", remote=True)
def recall_prompt(call: Call, request: RecallPrompt, engine: SearchEngine) -> Text:
    found = search_memory.run(call, SearchRequest(query=request.query), engine)
    return Text(content=render("recall", query=defused(request.query), found=framed(found.text())))


@operation("prompt_handoff", "read", "readonly", remote=True)
def handoff_prompt(call: Call, request: HandoffPrompt) -> Text:
    return Text(content=render("handoff", note=request.note or "").strip())


CONTEXT = Feature(
    prompts=[
        Prompt("memory", session_start_prompt),
        Prompt("memory", remember_prompt),
        Prompt("memory", recall_prompt),
        Prompt("memory", handoff_prompt),
    ],
    operations=[answer_hook, list_injections, stats, rule_page],
    jobs=[Job("injections", prune_injections, interval=6 * 3600)],
)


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


@operation("sidecar_events", "free", "operator")
def sidecar_events(call: Call, request: EventsRequest, context_parts: ContextParts) -> Events:
    events = list(context_parts.blocks.journal.events)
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
    report=_report,
)
