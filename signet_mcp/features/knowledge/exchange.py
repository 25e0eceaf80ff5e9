"""The knowledge log in exports, sync and erasure."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.citations import admitted, repeats_forgotten
from signet_mcp.features.knowledge.claims import bind, is_quoted
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.ledger import Ledger
from signet_mcp.features.knowledge.log import Body, LogEntry, Quote, Said, Scope, Words
from signet_mcp.features.knowledge.operations import Refusal
from signet_mcp.features.knowledge.salting import salted, with_digests, with_salt
from signet_mcp.features.knowledge.support import rewords, supports
from signet_store.knowledge_log import CitedText, KnowledgeLog
from signet_store.store import Store

# An entry as JSON: id, time, agent and body.
Portable = dict[str, Any]


@dataclass
class Accepted:
    added: int = 0
    known: int = 0
    refused: list[str] = field(default_factory=list)  # One line each.


def entries_after(
    knowledge: KnowledgeBase, position: int, limit: int
) -> list[tuple[int, Portable]]:
    """Entries with their local positions, which count from 1. Forgotten words are left out."""
    with knowledge.store.lock:
        graph, log = knowledge.graph(), KnowledgeLog(knowledge.store.database)
        return [
            (n, _portable(graph, knowledge.store, each))
            for n, each in log.ids_after(position, limit)
        ]


def entries_citing(knowledge: KnowledgeBase, evidence_ids: Iterable[str]) -> list[Portable]:
    """To send again when evidence is recovered, since they may have left without their words."""
    with knowledge.store.lock:
        graph = knowledge.graph()
        citing = {each for cited in evidence_ids for each in graph.ledger.citing.get(cited, ())}
        return [_portable(graph, knowledge.store, each) for each in sorted(citing)]


def accept_entries(knowledge: KnowledgeBase, portables: Sequence[Mapping[str, Any]]) -> Accepted:
    """Take in foreign entries, in any order. One that comes before its evidence waits for it."""
    accepted, arrivals = Accepted(), list[LogEntry]()
    for portable in portables:
        try:
            arrivals.append(LogEntry.model_validate(portable))
        except ValidationError as error:
            accepted.refused.append(f"An entry is malformed: {error.errors()[0]['msg']}.")
    with knowledge.store.lock:
        knowledge.write(_sifted(knowledge, arrivals, accepted))
    return accepted


def _sifted(
    knowledge: KnowledgeBase, arrivals: list[LogEntry], accepted: Accepted
) -> list[LogEntry]:
    graph, fresh = knowledge.graph(), dict[str, LogEntry]()
    bodies = [entry.body for entry in arrivals if isinstance(entry.body, Said)]
    texts = graph.cited({quote.evidence for said in bodies for quote in said.quotes})
    for entry in arrivals:
        known = fresh.get(entry.id) or graph.ledger.entries.get(entry.id)
        try:
            checked = _checked(knowledge.runtime, entry, texts) if _adds_to(known, entry) else entry
        except Refusal as refusal:
            accepted.refused.append(f"{entry.id}: {refusal.fault}: {refusal.cause}")
            continue
        if _adds_to(known, checked):
            fresh[entry.id] = checked
            accepted.added += 1
        else:
            accepted.known += 1
    return list(fresh.values())


def _adds_to(known: LogEntry | None, entry: LogEntry) -> bool:
    if known is None or (_lacks_words(known) and not _lacks_words(entry)):
        return True
    # An older release keeps only the fields that it knows.
    had, has = _word_fields(known), _word_fields(entry)
    return len(has) > len(had) and had.items() <= has.items()


def _word_fields(entry: LogEntry) -> dict[str, Any]:
    words = entry.body.words if isinstance(entry.body, Said) else None
    return words.model_dump(exclude_defaults=True) if words else {}


def _lacks_words(entry: LogEntry) -> bool:
    return isinstance(entry.body, Said) and entry.body.words is None


def _checked(runtime: Runtime, entry: LogEntry, texts: Mapping[str, CitedText]) -> LogEntry:
    """Text that this store may not keep is dropped, and the entry keeps its place without it."""
    body = entry.body
    if not isinstance(body, Said):
        is_fit = _is_fit(runtime, Scope(entry.agent, None, False), [body.reason or ""])
        return entry if is_fit else entry.with_body(body.redacted())
    return entry.with_body(_checked_said(runtime, entry, body, texts))


def _checked_said(
    runtime: Runtime, entry: LogEntry, said: Said, texts: Mapping[str, CitedText]
) -> Said:
    statement = bind(runtime.store.catalog, entry, said, texts)
    if statement:
        statement.follow_evidence(runtime.store.catalog)
    if said.words is None or (statement and statement.life == "gone"):
        return said.redacted()
    if statement is None and all(quote.evidence in texts for quote in said.quotes):
        raise Refusal("quote_mismatch", "Its quote is not in its evidence.")
    if said.words.address(said.kind) != said.address.model_copy(update={"replaces": None}):
        raise Refusal("invalid", "Its words do not match its address.")
    aside = [said.reason or "", *(quote.text for quote in said.quotes if statement is None)]
    if not _is_fit(runtime, said.standing.scope, aside, said.words):
        return said.redacted()
    # By the quote alone, so that the verdict does not depend on whether the evidence is here yet.
    quotes = [quote.text for quote in said.quotes]
    is_supported = any(supports(q, said.words, said.kind) for q in (*quotes, ". ".join(quotes)))
    if said.words.is_rule:
        is_supported = rewords(said.words.value, quotes)
    if said.held is None and not is_supported:
        return said.model_copy(update={"held": "unsupported"})
    return said


def _is_fit(runtime: Runtime, scope: Scope, texts: list[str], words: Words | None = None) -> bool:
    try:
        admitted(runtime, scope, texts, words)
    except Refusal:
        return False
    return True


def _portable(graph: Graph, store: Store, entry_id: str) -> Portable:
    entry = graph.ledger.entries[entry_id]
    about = [entry_id] if isinstance(entry.body, Said) else entry.body.targets
    if not all(_may_leave(graph, store, entry.body, each) for each in about):
        entry = entry.with_body(entry.body.redacted())
    entry = with_digests(entry, lambda digest: _outgoing_digest(graph, store, digest))
    return entry.model_dump(mode="json", exclude_defaults=True)


def _outgoing_digest(graph: Graph, store: Store, digest: str) -> str:
    """Plain while its words travel anyway, so that an older release can still place the entry."""
    spelling = graph.ledger.spelling.get(digest, ())
    if any(_may_leave(graph, store, graph.ledger.entries[each].body, each) for each in spelling):
        return digest
    return salted(digest, store.tombstones.salt)


def _may_leave(graph: Graph, store: Store, body: Body, about: str) -> bool:
    statement = graph.statements.get(about)
    return (
        statement is not None
        and statement.is_readable
        and all(other.verdict != "forget" for other in graph.same_value(statement))
        and not repeats_forgotten(store, statement.standing.scope, body)
    )


def erase_from_log(log: KnowledgeLog, erased: Callable[[str], str]) -> None:
    """Run once the evidence is blanked. A claim's value is too short to be found as wording, so an
    entry loses all of its words if its quote has gone, or if any of them is to be erased."""
    ledger = Ledger()
    for row in log.all():
        ledger.add(LogEntry.from_row(row))
    texts = log.cited(ledger.citing)

    def is_lost(quote: Quote) -> bool:
        source = texts.get(quote.evidence)
        return source is not None and not is_quoted(source, quote.text)

    for entry in ledger.entries.values():
        if isinstance(said := entry.body, Said) and said.words:
            own = [*said.words.texts(), *(quote.text for quote in said.quotes)]
            is_forgotten = any(map(is_lost, said.quotes))
            if is_forgotten or any(erased(text) != text for text in own):
                for redacted in ledger.without_words([entry.id], tombstone=is_forgotten):
                    log.rewrite(with_salt(redacted, log.salt()).row())
