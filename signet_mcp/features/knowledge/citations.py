"""A batch on its way through the gate, and the checks that its quotes are verbatim."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from signet_mcp.core.intake import admit, scratch_draft
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.tombstones import find_in_text
from signet_mcp.core.visibility import Viewer, agent_viewer, in_scope
from signet_mcp.core.withholding import FORGOTTEN
from signet_mcp.features.knowledge.claims import Slot, Statement, locate
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import (
    ENTITY,
    PROPOSAL,
    Body,
    Hold,
    Kind,
    LogEntry,
    Quote,
    Said,
    Scope,
    Words,
)
from signet_mcp.features.knowledge.operations import Citation, GraphOperation, Refusal
from signet_mcp.features.knowledge.support import in_context, is_trivial, supports
from signet_mcp.features.knowledge.view import View
from signet_mcp.schema import CLAIM, Record
from signet_store.knowledge_log import CitedText
from signet_store.store import Store

_PROJECTIONS = (CLAIM, ENTITY, PROPOSAL, "MEMORY.md", "signet://entity/", "signet://identity/")


@dataclass(frozen=True)
class Proof:
    """A quote that was found in its evidence."""

    quote: Quote
    source: CitedText

    def bears_out(self, words: Words, kind: Kind) -> bool:
        content, quoted = self.source.content, self.quote.text
        if (start := content.find(quoted)) < 0:
            return supports(quoted, words, kind)
        lead_in, whole_words = in_context(content, start, start + len(quoted))
        return supports(whole_words, words, kind, lead_in)


class Sources:
    """The evidence that one batch cites, as far as its author may read it."""

    def __init__(self, store: Store, graph: Graph, viewer: Viewer, cited: list[Citation]) -> None:
        self._store = store
        readable = in_scope(store.catalog, viewer.without_colleagues())
        texts = graph.cited({_evidence_id(citation) for citation in cited})
        self._texts = {key: text for key, text in texts.items() if readable[text.number]}

    def prove(self, citation: Citation) -> Proof:
        evidence_id = _evidence_id(citation)
        quote = unicodedata.normalize("NFC", citation.quote.replace("\r\n", "\n"))
        source = self._current(evidence_id, citation.source_ref)
        passages = locate(self._store.catalog, source, quote)
        if passages is None:
            raise Refusal("quote_mismatch", f"Its quote is not in {evidence_id}. Copy it exactly.")
        self._require_deliverable(evidence_id, source.number, passages)
        if is_trivial(quote, whole=quote == source.content):
            raise Refusal(
                "invalid", "Its quote is too short to prove anything. Quote the sentence."
            )
        return Proof(Quote(evidence=evidence_id, text=quote), source)

    def _current(self, evidence_id: str, as_given: str) -> CitedText:
        if as_given.startswith(_PROJECTIONS) or evidence_id.startswith(_PROJECTIONS):
            raise Refusal("source_projection", "It cites a belief. Cite the evidence behind it.")
        if (source := self._texts.get(evidence_id)) is None:
            cause = f"No evidence that this agent may read has id {evidence_id!r}. Search first."
            raise Refusal("scope_mismatch", cause)
        state = self._store.catalog.label("state", source.number)
        if state == "superseded":
            raise Refusal("source_projection", f"{evidence_id} was superseded. Cite its successor.")
        if state != "active":
            raise Refusal("tombstoned", f"{evidence_id} was forgotten. Leave this fact out.")
        return source

    def _require_deliverable(self, evidence_id: str, row: int, passages: list[int]) -> None:
        catalog = self._store.catalog
        if not (catalog.rows["withheld"][row] or catalog.passages["withheld"][passages].any()):
            return
        quoted = [p for p in self._store.evidence.passages_of(row) if p.number in passages]
        if any(FORGOTTEN in passage.withheld_for for passage in quoted):
            raise Refusal("tombstoned", "It quotes forgotten wording. Leave this fact out.")
        cause = f"It quotes a withheld part of {evidence_id}. Leave this fact out."
        is_turn = catalog.label("kind", row) == "turn"
        raise Refusal("incomplete_transcript" if is_turn else "source_projection", cause)


def admitted(runtime: Runtime, scope: Scope, texts: list[str], words: Words | None = None) -> None:
    """Refuse words that intake would change or withhold. Scrubbed, they would prove nothing."""
    fact = {"claim": words.claim, "value": words.value} if words else None
    draft = scratch_draft(
        scope.agent, scope.project, "\n".join([*(words.texts() if words else ()), *texts])
    )
    draft.structured = json.dumps([fact]) if fact else None
    [admission] = admit(runtime, [draft])
    if FORGOTTEN in admission.entry.withheld_for:
        raise Refusal("tombstoned", "It repeats forgotten wording. Leave this fact out.")
    if "\0" in draft.content:
        raise Refusal("invalid", "It holds a NUL character. Remove that.")
    if faults := [*admission.removed, *admission.entry.withheld_for]:
        raise Refusal("invalid", f"Its text cannot be kept ({', '.join(faults)}). Leave it out.")


def repeats_forgotten(store: Store, scope: Scope, body: Body) -> bool:
    """For text that no quote vouches for, and so no evidence takes with it: a reason, or the
    value of a proposal. Its wording may have been forgotten since it was admitted."""
    unquoted = body.words.texts() if isinstance(body, Said) and body.held and body.words else []
    texts = filter(None, (*unquoted, body.reason))
    return any(
        find_in_text(store, scratch_draft(scope.agent, scope.project, ""), text) for text in texts
    )


def _evidence_id(citation: Citation) -> str:
    """Models also write `memory:<id>`, and the resource's URI."""
    return citation.source_ref.rpartition(":")[2].rpartition("/")[2]


LEAST_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Author:
    agent: str  # Whose reading rights apply.
    name: str  # The dreamer, as explanations name it.
    # The projects whose graph it may tidy, besides the global one; None for all.
    projects: Sequence[str] | None = None
    is_confined: bool = False  # It may cite no other project either.


class OperationOutcome(Record):
    operation: str
    # `unchanged` is in the log already, and `rejected` was turned down by a person before.
    result: Literal["applied", "proposed", "unchanged", "rejected"]
    id: str  # Of the claim, the proposal, the flag or the entry.
    held: Hold | None = None


class OperationBatch:
    def __init__(self, knowledge: KnowledgeBase, author: Author) -> None:
        self._knowledge = knowledge
        self.runtime = runtime = knowledge.runtime
        self.author = author
        self.view = View(knowledge, agent_viewer(runtime.store, author.agent, author.projects))
        self.graph = self.view.graph
        self.entries: list[LogEntry] = []
        self.outcomes: list[OperationOutcome] = []
        self.statements: defaultdict[Slot, list[Statement]] = defaultdict(list)

    def draft(self, body: Body) -> LogEntry:
        return self._knowledge.draft(self.author.agent, body)

    def said_in(self, slot: Slot) -> list[Statement]:
        """In the graph, or earlier in this batch."""
        return [*self.graph.said_in(slot), *self.statements[slot]]


def asked_hold(operation: GraphOperation) -> Hold | None:
    """The doubts that the dreamer itself has."""
    if operation.risk in ("review_required", "high"):
        return "review_required"
    return "low_confidence" if operation.confidence < LEAST_CONFIDENCE else None
