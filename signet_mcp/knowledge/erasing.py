"""What an erasure takes from the log, in the store and in each backup."""

from collections.abc import Callable

from signet_mcp.knowledge.entries import LogEntry, Quote, Said
from signet_mcp.knowledge.ledger import Ledger
from signet_mcp.knowledge.statements import is_quoted
from signet_store.knowledge_log import KnowledgeLog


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
                    log.rewrite(redacted.row())
