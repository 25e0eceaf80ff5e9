"""Everything about the evidence but its text, held in memory as numpy columns.

Visibility, filters and ranking look at every row on every search, which takes microseconds here
and milliseconds in SQL. The catalog is loaded when the store opens and follows each commit.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from signet_store.arrays import Columns, Labels
from signet_store.database import Database
from signet_store.records import Entry, Passage

Mask = NDArray[np.bool_]

LABELLED = ("kind", "origin", "agent", "project", "session", "speaker", "type", "state")
# Seconds since 1970; NaN where there is none, so that no comparison with it holds.
TIMES = ("occurred_at", "valid_from", "valid_until")
PLAIN: dict[str, DTypeLike] = {
    "content_hash": np.int64,
    "private": np.bool_,
    "imported": np.bool_,
    "pinned": np.bool_,
    "importance": np.float32,
    "feedback": np.float32,
}
SPANS: dict[str, DTypeLike] = {
    "evidence": np.int32,
    "start": np.int32,
    "stop": np.int32,
    "hint": np.bool_,
}


class Catalog:
    def __init__(self, database: Database) -> None:
        self.labels = {name: Labels() for name in LABELLED}
        self.rows = Columns(
            dict.fromkeys(LABELLED, np.int32)
            | dict.fromkeys(TIMES, np.float64)
            | PLAIN
            | {"access_count": np.int32, "accessed_at": np.float64, "withheld": np.bool_}
            | {"passages_end": np.int32}
        )
        self.passages = Columns(SPANS | {"withheld": np.bool_, "thread": np.int32})
        # Rises with every change but a read count, for those who keep something derived from it.
        self.version = 0
        self._lone_rows = 0
        self.tags: defaultdict[str, set[int]] = defaultdict(set)
        # By row, the paths and identifiers that its repository no longer has. Never stored.
        self.missing: Mapping[int, Sequence[str]] = {}
        self._load_rows(database)
        self._load_passages(database)
        self._link(0, 0)

    @property
    def thread_count(self) -> int:
        """A thread is a session's turns, or a row that is not one. Each is numbered below this."""
        return 2 * max(len(self.labels["session"].names), self._lone_rows)

    def where(self, column: str, *names: str | None) -> Mask:
        """The rows whose labelled `column` holds one of `names`."""
        return self.labels[column].among(self.rows[column], names)

    def label(self, column: str, row: int) -> str | None:
        return self.labels[column].names[int(self.rows[column][row])]

    def moment(self, column: str, row: int) -> datetime | None:
        seconds = self.rows[column][row]
        return None if np.isnan(seconds) else datetime.fromtimestamp(0, UTC) + timedelta(0, seconds)

    def tagged(self, tag: str) -> Mask:
        mask = np.zeros(len(self.rows), np.bool_)
        mask[list(self.tags.get(tag, ()))] = True
        return mask

    def newest_first(self, rows: Mask) -> NDArray[np.intp]:
        """By the evidence's own time; of equals, the one stored last."""
        numbers = np.flatnonzero(rows)
        return numbers[np.argsort(self.rows["occurred_at"][numbers], kind="stable")[::-1]]

    def passages_of(self, row: int) -> slice:
        ends = self.rows["passages_end"]
        return slice(ends.item(row - 1) if row else 0, ends.item(row))

    def passages_in(self, rows: Mask) -> Mask:
        """A new mask. Like rows come in runs, and filling runs is far quicker than looking up."""
        if not len(rows):
            return rows.copy()
        lasts = np.append(np.flatnonzero(rows[:-1] != rows[1:]), len(rows) - 1)
        lengths = self.rows["passages_end"][lasts]
        lengths[1:] -= lengths[:-1]
        passages: Mask = rows[lasts].repeat(lengths)
        return passages

    def append(self, entries: Sequence[Entry]) -> None:
        rows = [entry.evidence for entry in entries]
        passages = [passage for entry in entries for passage in entry.passages]
        row_values = {
            name: [self._encode(name, getattr(row, name)) for row in rows]
            for name in (*LABELLED, *TIMES, *PLAIN)
        }
        row_values["withheld"] = [entry.is_withheld for entry in entries]
        passage_values = {name: [getattr(p, name) for p in passages] for name in SPANS}
        passage_values["withheld"] = [bool(passage.withheld_for) for passage in passages]
        self.rows.append(len(rows), row_values)
        self.passages.append(len(passages), passage_values)
        self._link(len(self.rows) - len(rows), len(self.passages) - len(passages))
        self.version += 1
        for row in rows:
            self._tag(row.number, row.tags)

    def update(self, numbers: Sequence[int], changes: Mapping[str, Any]) -> None:
        self.version += 1
        for name, value in changes.items():
            if name == "tags":
                for tagged in self.tags.values():
                    tagged.difference_update(numbers)
                for number in numbers:
                    self._tag(number, value)
            elif name in (*LABELLED, *TIMES, *PLAIN):
                self.rows[name][list(numbers)] = self._encode(name, value)

    def withhold(self, row: int, passages: Sequence[Passage]) -> None:
        self.version += 1
        self.passages["withheld"][self.passages_of(row)] = [bool(p.withheld_for) for p in passages]
        self.rows["withheld"][row] = all(p.withheld_for or p.hint for p in passages)

    def blank(self, numbers: Sequence[int]) -> None:
        self.version += 1
        for number in numbers:
            self.rows["content_hash"][number] = 0
            for bound in ("start", "stop"):
                self.passages[bound][self.passages_of(number)] = 0

    def _link(self, first_row: int, first_passage: int) -> None:
        """Tie the rows from this one on to their passages, and those to their threads."""
        sessions = self.rows["session"][first_row:]
        owners = self.passages["evidence"][first_passage:] - first_row
        counts = np.bincount(owners, minlength=len(sessions))
        self.rows["passages_end"][first_row:] = first_passage + counts.cumsum()
        is_turn = self.rows["kind"][first_row:] == self.labels["kind"].code("turn")
        is_lone = ~is_turn | (sessions == Labels.NONE)
        # Sessions are even and lone rows odd, so that no number changes as the store grows.
        threads = np.where(is_lone, 2 * (self._lone_rows + is_lone.cumsum()) - 1, 2 * sessions)
        self.passages["thread"][first_passage:] = threads[owners]
        self._lone_rows += int(np.count_nonzero(is_lone))

    def _tag(self, number: int, tags: Iterable[str]) -> None:
        for tag in tags:
            self.tags[tag].add(number)

    def _encode(self, column: str, value: Any) -> Any:
        if column in self.labels:
            return self.labels[column].intern(value)
        if column in TIMES:
            return value.timestamp() if isinstance(value, datetime) else np.nan
        return value

    def _load_rows(self, database: Database) -> None:
        times = [f"coalesce(epoch_us({name}) / 1e6, 'NaN'::DOUBLE) AS {name}" for name in TIMES]
        # Hashes spare Python a string object per cell.
        hashes = [f"hash({name}) AS {name}" for name in LABELLED]
        selected = ", ".join(["number", *PLAIN, *times, *hashes])
        values = _in_order(database.arrays(f"SELECT {selected} FROM evidence"))
        for name in LABELLED:
            values[name] = self._codes(database, name, values[name])
        self.rows.append(len(values["pinned"]), values)
        for number, tags in database.rows("SELECT number, tags FROM evidence WHERE len(tags) > 0"):
            self._tag(number, tags)
        accesses = database.arrays("SELECT evidence, count, epoch(last_at) AS last FROM accesses")
        self.rows["access_count"][accesses["evidence"]] = accesses["count"]
        self.rows["accessed_at"][accesses["evidence"]] = accesses["last"]

    def _codes(self, database: Database, column: str, hashes: NDArray[Any]) -> NDArray[Any]:
        distinct = database.rows(
            f"SELECT hash({column}), {column} FROM evidence GROUP BY {column} ORDER BY 1"
        )
        known = np.array([hashed for hashed, _ in distinct], np.uint64)
        codes = np.array([self.labels[column].intern(name) for _, name in distinct], np.int32)
        return codes[np.searchsorted(known, hashes)]

    def _load_passages(self, database: Database) -> None:
        selected = ", ".join(["number", *SPANS, "len(withheld_for) > 0 AS withheld"])
        values = _in_order(database.arrays(f"SELECT {selected} FROM passages"))
        self.passages.append(len(values["hint"]), values)
        self.rows["withheld"][:] = True
        self.rows["withheld"][values["evidence"][~values["withheld"] & ~values["hint"]]] = False


def _in_order(values: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    order = np.argsort(values.pop("number"), kind="stable")
    return {name: column[order] for name, column in values.items()}
