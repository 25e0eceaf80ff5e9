"""A quote where it stands in its source."""

import re

from signet_mcp import arguments as args
from signet_mcp.memory.visibility import deliverable_text, find_visible
from signet_mcp.operation import Call, Reply, Request, operation

CONTEXT_CHARACTERS = 400


class QuoteRequest(Request):
    source_ref: args.Name
    quote: args.Sentence


class InContext(Reply):
    before: str
    quote: str
    after: str

    def text(self) -> str:
        return f"{self.before}«{self.quote}»{self.after}"


@operation("quote_in_context", "read")
def quote_in_context(call: Call, request: QuoteRequest) -> InContext:
    """A quote of a structured payload is not in the text, and comes back by itself."""
    text = deliverable_text(call.store, find_visible(call, request.source_ref))
    match = re.search(r"\s+".join(map(re.escape, request.quote.split())), text)
    if match is None:
        return InContext(before="", quote=request.quote, after="")
    start, stop = max(match.start() - CONTEXT_CHARACTERS, 0), match.end() + CONTEXT_CHARACTERS
    return InContext(
        before="…" * (start > 0) + text[start : match.start()],
        quote=match[0],
        after=text[match.end() : stop] + "…" * (stop < len(text)),
    )
