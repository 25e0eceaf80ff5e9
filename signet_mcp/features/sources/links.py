"""Wiki links, as links in the knowledge graph. They go through the gate like any other belief."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.citations import Author
from signet_mcp.features.knowledge.gate import apply_batch
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.operations import Refusal, parse_operations
from signet_store.records import Evidence

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# [[note]], [[note#heading]] and [[note|shown text]]; with a "!" it embeds an attachment.
_LINK = re.compile(r"(?<!!)\[\[([^\[\]|#^\n]{1,200})(?:[#^|][^\[\]\n]{0,200})?\]\]")
# Characters quoted on each side, since a bare link is too short for the gate to accept.
CONTEXT = 80
# The gate holds the store's lock for a batch, and a hook cannot wait long.
LINKS_PER_BATCH = 25


def link_notes(
    runtime: Runtime, knowledge: KnowledgeBase, agent: str, chunks: Sequence[tuple[str, Evidence]]
) -> None:
    """Each chunk comes with the name of its note."""
    operations = [
        {
            "operation": "create_link",
            "payload": {"entity": note, "to": target, "type": "links_to"},
            "evidence": [{"source_ref": chunk.id, "quote": quote}],
        }
        for note, chunk in chunks
        for target, quote in dict(_links_in(chunk.content)).items()
    ]
    for start in range(0, len(operations), LINKS_PER_BATCH):
        runtime.activity.yield_to_others()
        _apply(knowledge, Author(agent, "wiki links"), operations[start : start + LINKS_PER_BATCH])


def _apply(knowledge: KnowledgeBase, author: Author, operations: list[dict[str, Any]]) -> None:
    """The gate refuses a batch whole, as for a link in withheld text. The rest still count."""
    try:
        apply_batch(knowledge, author, parse_operations(operations))
    except Refusal:
        if half := len(operations) // 2:
            _apply(knowledge, author, operations[:half])
            _apply(knowledge, author, operations[half:])


def _links_in(text: str) -> Iterator[tuple[str, str]]:
    prose = _CODE.sub(lambda code: " " * len(code[0]), text)
    for link in _LINK.finditer(prose):
        target = link[1].strip("\\ ").rpartition("/")[2].removesuffix(".md")
        yield target, text[max(link.start() - CONTEXT, 0) : link.end() + CONTEXT].strip()
