"""Which memories and typed turns were taken back by later ones, whether or not they gave a claim.

Pairs are found as evidence arrives, and kept by row number. Whether one counts is decided when it
is read, so forgetting a reversal undoes it. Use this under the store's lock.
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from signet_mcp.language.choices import choices_in, replaced_choice, unexplained_choice
from signet_mcp.language.clauses import own_words, sentences
from signet_mcp.language.reversals import Reversal, find_reversal, subjects_taken_back
from signet_mcp.language.terms import query_terms, terms
from signet_store.catalog import Catalog, Mask
from signet_store.keyword_index import KeywordIndex
from signet_store.records import Evidence
from signet_store.reversals import ReversalRow, ReversalTable
from signet_store.store import Store

PROGRESS = "reversals"
# How many rows are read in one step, and how far behind a reader catches up by itself.
SLICE, NEARLY_CAUGHT_UP = 25, 1000
# More are an import's. Readers that kept up with those would hold the import to their own pace.
FEW_STATEMENTS = 4 * SLICE
MOST_COMPARED = 60
# A longer text is a document of sorts, of which one sentence says little.
LONGEST_TEXT = 4000

_TASK = re.compile(
    r"(?:please |pls )?(?:fix|add|update|remove|delete|check|look|debug|show|explain|find|try)\b",
    re.IGNORECASE,
)


class Reversals:
    def __init__(self, store: Store) -> None:
        self._store, self._table = store, ReversalTable(store.database)
        # Given by recall, which owns the index. Nothing is looked for until then.
        self.index: Callable[[], KeywordIndex] | None = None
        # The older row -> each row that reverses it, and the share of its text that this covers.
        self.by_older: defaultdict[int, dict[int, float]] = defaultdict(dict)
        self._worded_as_one: set[int] = set()
        self._subjects: dict[int, set[str]] = {}
        self._seen: dict[int, int] = {}  # How many rows there were when each was last compared.
        self._unsaved: list[ReversalRow] = []
        self._read = self._saved = int(store.meta.get(PROGRESS) or 0)
        for row in self._table.all():
            self._note(row)

    def catch_up(self) -> None:
        """For a reader, who must not be given what was reversed a moment ago. It writes nothing."""
        catalog = self._store.catalog
        if 0 < len(catalog.rows) - self._read <= NEARLY_CAUGHT_UP:
            waiting = np.count_nonzero(_statements(catalog)[self._read :])
            if waiting <= FEW_STATEMENTS:
                self._read_some()

    def step(self) -> bool:
        """Read some rows and save what was found. Returns whether more are waiting."""
        with self._store.lock:
            self._read_some()
            is_behind = self.index is not None and self._read < len(self._store.catalog.rows)
            if self._unsaved or self._read - self._saved > (NEARLY_CAUGHT_UP if is_behind else 0):
                with self._store.transaction():
                    self._table.add(self._unsaved)
                    self._store.meta.set(PROGRESS, str(self._read))
                self._unsaved, self._saved = [], self._read
            return is_behind

    def of(self, older: int) -> list[int]:
        """The rows that reverse this one and still count, newest first."""
        catalog = self._store.catalog
        found = (row for row in self.by_older.get(older, ()) if _holds(catalog, row))
        return sorted(found, key=lambda row: (catalog.rows["occurred_at"][row], row), reverse=True)

    def wording(self, newer: int, older: int) -> Reversal | None:
        """Read afresh, since an erasure may have changed either text."""
        new, old = (row.content for row in self._store.evidence.fetch([newer, older]))
        if found := find_reversal(own_words(new, LONGEST_TEXT), old):
            return found
        changes = (sentence for sentence in sentences(new) if unexplained_choice(sentence))
        pairs = (Reversal(each, choice.sentence) for each in changes for choice in choices_in(old))
        return next(pairs, None)

    def _read_some(self) -> None:
        catalog = self._store.catalog
        if self.index is None or self._read >= len(catalog.rows):
            return
        numbers = np.flatnonzero(_statements(catalog)[self._read :])[: SLICE + 1] + self._read
        rows = self._store.evidence.fetch(numbers[:SLICE])
        again = self._said_after(rows)
        for row in self._store.evidence.fetch(again[:SLICE]):
            self._compare(row, self.index())
        if len(again) > SLICE:
            return
        for row in rows:
            if _reversing_sentences(row):
                self._add(ReversalRow(row.number, None))
                self._compare(row, self.index())
        self._read = int(numbers[SLICE]) if len(numbers) > SLICE else len(catalog.rows)

    def _compare(self, new: Evidence, index: KeywordIndex) -> None:
        self._seen[new.number] = len(self._store.catalog.rows)
        for old, wording in find_reversed(self._store, index, new):
            self._add(ReversalRow(new.number, old.number, len(wording.older) / len(old.content)))

    def _said_after(self, rows: list[Evidence]) -> list[int]:
        """Reversals that were stored before what they may reverse, as in an import or a sync."""
        catalog, known = self._store.catalog, np.fromiter(self._worded_as_one, np.intp)
        earliest = min((row.occurred_at.timestamp() for row in rows), default=np.inf)
        if not len(known := known[catalog.rows["occurred_at"][known] > earliest]):
            return []
        projects = {row.project for row in rows if row.project}
        ids = [each for project in projects for each in self._store.projects.ids_of(project)]
        nearby = known[catalog.where("project", None, *ids)[known]].tolist()
        later = [number for number in nearby if self._seen.get(number, 0) <= rows[-1].number]
        for row in self._store.evidence.fetch(n for n in later if n not in self._subjects):
            self._subjects[row.number] = _subjects(_reversing_sentences(row))
        said = {term for row in rows if later for term in terms(row.content[:LONGEST_TEXT])}
        return [number for number in later if self._subjects[number] & said]

    def _add(self, row: ReversalRow) -> None:
        known = self._worded_as_one if row.older is None else self.by_older[row.older]
        if row.newer not in known:
            self._unsaved.append(row)
            self._note(row)

    def _note(self, row: ReversalRow) -> None:
        if row.older is None:
            self._worded_as_one.add(row.newer)
        else:
            self.by_older[row.older][row.newer] = row.share


def find_reversed(
    store: Store, index: KeywordIndex, new: Evidence
) -> Iterator[tuple[Evidence, Reversal]]:
    """The earlier rows that a memory or a typed turn takes back. It need not be stored yet."""
    for sentence in _reversing_sentences(new):
        earlier = _candidates(store, index, new, sentence)
        if name := unexplained_choice(sentence):
            choices = {choice: old for old in earlier for choice in choices_in(old.content)}
            for choice in replaced_choice(name, list(choices)):
                yield choices[choice], Reversal(sentence, choice.sentence)
        for old in earlier:
            found = find_reversal(sentence, old.content)
            if found and (old.kind == "memory" or not _TASK.match(found.older)):
                yield old, found


def _reversing_sentences(row: Evidence) -> list[str]:
    found = sentences(own_words(row.content, LONGEST_TEXT))
    return [each for each in found if subjects_taken_back(each) or unexplained_choice(each)]


def _subjects(said: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for sentence in said:
        found |= subjects_taken_back(sentence) | (
            {"use"} if unexplained_choice(sentence) else set()
        )
    return found


def _candidates(store: Store, index: KeywordIndex, new: Evidence, sentence: str) -> list[Evidence]:
    """Of those that name its subject: memories first, then by shared words, then the newest."""
    catalog, row_of = store.catalog, store.catalog.passages["evidence"]
    rows = np.unique(row_of[index.holders(_subjects([sentence]))])
    rows = rows[_within_reach(store, new)[rows]]
    if len(rows) > MOST_COMPARED:
        holders = row_of[index.holders({"use", *query_terms(sentence)})]
        shared = np.bincount(holders, minlength=len(catalog.rows))[rows]
        rows = rows[np.lexsort((rows, shared, catalog.where("kind", "memory")[rows]))]
    found = store.evidence.fetch(rows[::-1][:MOST_COMPARED])
    return [old for old in found if len(old.content) <= LONGEST_TEXT and old.id != new.id]


def _within_reach(store: Store, new: Evidence) -> Mask:
    """The same agent's earlier words, where all who can read them can read the reversal too."""
    catalog, time_said = store.catalog, new.occurred_at.timestamp()
    rows = _statements(catalog) & catalog.where("state", "active")
    rows &= catalog.where("agent", new.agent) & catalog.where("speaker", None, new.speaker)
    if new.project:
        rows &= catalog.where("project", *store.projects.ids_of(new.project))
    if new.private:
        rows &= catalog.rows.flag("private")
    is_earlier = catalog.rows["occurred_at"] < time_said
    is_earlier[: max(new.number, 0)] |= (
        catalog.rows["occurred_at"][: max(new.number, 0)] == time_said
    )
    return rows & is_earlier


def _statements(catalog: Catalog) -> Mask:
    """The user's own words, and saves: never a document, a tool's output or an assistant's turn."""
    saved = catalog.where("kind", "memory") & catalog.where("origin", "person", "user", "agent")
    return saved | (catalog.where("kind", "turn") & catalog.where("origin", "user"))


def _holds(catalog: Catalog, row: int) -> bool:
    now, columns = time.time(), catalog.rows
    return (
        catalog.label("state", row) == "active"
        and not catalog.passages["withheld"][catalog.passages_of(row)].any()
        and not (columns["valid_from"][row] > now or columns["valid_until"][row] < now)
    )
