"""The log's entries, and which of them bear on which."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from signet_mcp.features.knowledge.claims import Statement
from signet_mcp.features.knowledge.log import ClaimDecision, Hygiene, LogEntry, Said


class Ledger:
    def __init__(self) -> None:
        self.entries: dict[str, LogEntry] = {}
        # Evidence id -> the entries that quote it.
        self.citing: defaultdict[str, set[str]] = defaultdict(set)
        # A digest -> the entries whose words have given it.
        self.spelling: defaultdict[str, set[str]] = defaultdict(set)
        self.merges: set[str] = set()
        self.held: set[str] = set()
        self.rules: set[str] = set()  # Candidates too, which are no claims yet.
        self.open_flags: set[str] = set()
        self._spent_flags: set[str] = set()
        self._about: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, entry: LogEntry) -> None:
        self.entries[entry.id], body = entry, entry.body
        if not isinstance(body, ClaimDecision) and body.held:
            self.held.add(entry.id)
        if isinstance(body, Said):
            if body.words and body.words.is_rule:
                self.rules.add(entry.id)
            address = body.address
            for digest in (address.entity, address.key, address.value) if body.words else ():
                self.spelling[digest].add(entry.id)
            for quote in body.quotes:
                self.citing[quote.evidence].add(entry.id)
            return
        for target in body.targets:
            self._about[target].add(entry.id)
        if isinstance(body, Hygiene):
            self._add_tidying(entry.id, body)

    def about(self, entry_id: str) -> list[LogEntry]:
        """The decisions and hygiene operations that name an entry, oldest first."""
        later = (self.entries[each] for each in self._about.get(entry_id, ()))
        return sorted(later, key=lambda entry: entry.order)

    def ruling(self, entry_id: str) -> LogEntry | None:
        """The last approval or rejection of an entry."""
        rulings = [e for e in self.about(entry_id) if e.body.operation in ("approve", "reject")]
        return rulings[-1] if rulings else None

    def is_in_force(self, entry_id: str) -> bool:
        ruling = self.ruling(entry_id)
        return ruling.body.operation == "approve" if ruling else entry_id not in self.held

    def reach(self, entry_id: str) -> Iterator[str]:
        """An entry, and those that it bears on: a decision on an archiving reaches its claims."""
        yield entry_id
        for target in self._targets(entry_id):
            yield target
            yield from self._targets(target)

    def without_words(self, entry_ids: Iterable[str], *, tombstone: bool) -> list[LogEntry]:
        """Some entries, and the notes on them, with their text gone."""
        redacted = {}
        for entry_id in entry_ids:
            for entry in [self.entries[entry_id], *self.about(entry_id)]:
                if isinstance(body := entry.body, Said):
                    body = body.model_copy(update={"tombstone": tombstone and body.tombstone})
                redacted[entry.id] = entry.with_body(body.redacted())
        return list(redacted.values())

    def judge(self, statement: Statement) -> None:
        statement.approved_at, statement.verdict = None, None
        statement.rejected = statement.archived = False
        for entry in self.about(statement.entry.id):
            match entry.body.operation:
                case "approve":
                    statement.approved_at = entry.time.timestamp()
                    statement.rejected = statement.archived = False
                case "reject":
                    statement.approved_at, statement.rejected = None, True
                case "forget" | "recover" | "lift" as verdict:
                    statement.verdict = verdict
                case verb if verb.startswith("archive") and self.is_in_force(entry.id):
                    statement.archived = True

    def _targets(self, entry_id: str) -> tuple[str, ...]:
        entry = self.entries.get(entry_id)
        return () if entry is None or isinstance(entry.body, Said) else entry.body.targets

    def _add_tidying(self, entry_id: str, body: Hygiene) -> None:
        if body.operation == "merge_entities":
            self.merges.add(entry_id)
        if body.operation == "flag" and entry_id not in self._spent_flags:
            self.open_flags.add(entry_id)
        if body.flag:
            self._spent_flags.add(body.flag)
            self.open_flags.discard(body.flag)
