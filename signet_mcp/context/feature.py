"""The MCP prompts."""

from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.feature import Feature, Prompt
from signet_mcp.memory.listing import ListRequest, list_memories
from signet_mcp.operation import Call, Request, Text, operation
from signet_mcp.recall.search import SearchRequest, search_memory
from signet_mcp.templates import render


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


@operation("prompt_session_start", "read")
def session_start_prompt(call: Call, request: SessionStartPrompt) -> Text:
    pinned = list_memories.run(call, ListRequest(pinned=True))
    recent = list_memories.run(call, ListRequest(pinned=False, limit=10))
    return Text(content=render("session_start", pinned=pinned.text(), recent=recent.text()))


@operation("prompt_remember", "read")
def remember_prompt(call: Call, request: RememberPrompt) -> Text:
    if request.content is None:
        return Text(content=render("remember_conversation"))
    return Text(content=render("remember", content=request.content))


@operation("prompt_recall", "free")
def recall_prompt(call: Call, request: RecallPrompt) -> Text:
    found = search_memory.run(call, SearchRequest(query=request.query))
    return Text(content=render("recall", query=request.query, found=found.text()))


CONTEXT = Feature(
    prompts=[
        Prompt("memory", session_start_prompt),
        Prompt("memory", remember_prompt),
        Prompt("memory", recall_prompt),
    ]
)
