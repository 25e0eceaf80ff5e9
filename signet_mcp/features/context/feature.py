"""The answers to hooks, the MCP prompts, and the record of what sessions were given."""

from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.context.answering import answer_hook
from signet_mcp.context.composing import compose
from signet_mcp.context.epochs import prune_injections
from signet_mcp.context.framing import defused, framed
from signet_mcp.context.replaying import list_injections
from signet_mcp.context.section import Scene
from signet_mcp.context.sections import AT_START
from signet_mcp.feature import Feature, Job, Prompt
from signet_mcp.operation import Call, Request, Text, operation
from signet_mcp.recall.search import SearchRequest, search_memory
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


@operation("prompt_session_start", "read")
def session_start_prompt(call: Call, request: SessionStartPrompt) -> Text:
    context = compose(AT_START, Scene(call, PROMPT_CAP))
    return Text(content=context.text() or render("context/nothing"))


@operation("prompt_remember", "read")
def remember_prompt(call: Call, request: RememberPrompt) -> Text:
    if request.content is None:
        return Text(content=render("remember_conversation"))
    return Text(content=render("remember", content=request.content))


@operation("prompt_recall", "free")
def recall_prompt(call: Call, request: RecallPrompt) -> Text:
    found = search_memory.run(call, SearchRequest(query=request.query))
    return Text(content=render("recall", query=defused(request.query), found=framed(found.text())))


@operation("prompt_handoff", "read")
def handoff_prompt(call: Call, request: HandoffPrompt) -> Text:
    return Text(content=render("handoff", note=request.note or "").strip())


CONTEXT = Feature(
    prompts=[
        Prompt("memory", session_start_prompt),
        Prompt("memory", remember_prompt),
        Prompt("memory", recall_prompt),
        Prompt("memory", handoff_prompt),
    ],
    operations=[answer_hook, list_injections],
    jobs=[Job("injections", prune_injections, interval=6 * 3600)],
)
