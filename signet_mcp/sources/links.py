"""Wiki links, as links in the knowledge graph. They go through the gate like any other belief."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from signet_mcp.knowledge.batch import Author
from signet_mcp.knowledge.gate import apply_batch
from signet_mcp.knowledge.operations import Refusal, parse_operations
from signet_mcp.runtime import Runtime
from signet_store.records import Evidence

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# [[note]], [[note#heading]] and [[note|shown text]]; with a "!" it embeds an attachment.
_LINK = re.compile(r"(?<!!)\[\[([^\[\]|#^\n]{1,200})(?:[#^|][^\[\]\n]{0,200})?\]\]")
# Characters quoted on each side, since a bare link is too short for the gate to accept.
CONTEXT = 80


def link_notes(runtime: Runtime, address: str, chunks: Sequence[Evidence]) -> None:
    note = PurePosixPath(address).stem
    for chunk in chunks:
        for target, quote in dict(_links_in(chunk.content)).items():
            operation = {
                "operation": "create_link",
                "payload": {"entity": note, "to": target, "type": "links_to"},
                "evidence": [{"source_ref": chunk.id, "quote": quote}],
            }
            # A link in withheld or forgotten text is rightly refused, and stops no other.
            with suppress(Refusal):
                apply_batch(
                    runtime, Author(chunk.agent, "wiki links"), parse_operations([operation])
                )


def _links_in(text: str) -> Iterator[tuple[str, str]]:
    prose = _CODE.sub(lambda code: " " * len(code[0]), text)
    for link in _LINK.finditer(prose):
        target = link[1].strip("\\ ").rpartition("/")[2].removesuffix(".md")
        yield target, text[max(link.start() - CONTEXT, 0) : link.end() + CONTEXT].strip()
