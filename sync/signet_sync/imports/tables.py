"""CSV and its relatives, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from signet_sync.errors import SyncError
from signet_sync.imports.rows import (
    NAMES,
    Rejection,
    Row,
    Skipped,
    known_fields,
    plain_name,
    row_of,
)

DELIMITERS = (",", ";", "\t", "|")
# A title, notes and blank rows may stand above the header.
MOST_ROWS_ABOVE = 30
# What a `type` column holds. Several of these are also names for the text column.
TYPES = {*NAMES["content"], "rule", "preference", "decision", "learning", "issue", "todo", "idea"}
# A number, a date or a sentence.
_VALUE = re.compile(r"\W*\d[\d\W]*|(?:\S+\s+){4,}\S*[^\s?)]")


def read_table(text: str) -> Iterator[Row | Rejection]:
    csv.field_size_limit(max(len(text), 1 << 17))
    delimiter, header_line, header = _find_header(text)
    for line, cells in _records(text, delimiter):
        if line <= header_line:
            continue
        if isinstance(cells, Rejection):
            yield cells
        elif any(cell.strip() for cell in cells[len(header) :]):
            cause = f"it has more cells than the header; quote text that holds {delimiter!r}"
            yield Rejection(f"line {line}", cause)
        elif any(cell.strip() for cell in cells) and _names(cells) != _names(header):
            is_total = _names(cells)[:1] in (["total"], ["grandtotal"])
            written = dict(zip(header, cells, strict=False))
            place = f"line {line}"
            yield Skipped(place, "row of totals") if is_total else row_of(place, written)


def has_header(text: str) -> bool:
    """For a file whose name does not say. Notes under the title "Memory" are not a table."""
    is_markdown = re.search(r"(?m)^(?:[-*•]|#+) ", text[:100_000])
    return any(len(cells) > 1 or not is_markdown for _, _, cells in _headers(text))


def _find_header(text: str) -> tuple[str, int, list[str]]:
    headers = _headers(text)
    if not headers:
        names = ", ".join(NAMES["content"])
        raise SyncError(f"it has no header row with a column for the text; name one {names}")
    # A title that reads "Memory" also looks like a header, but names fewer columns.
    delimiter, line, header = max(headers, key=lambda found: len(_known(found[2])))
    used = [name for name in _names(header) if _known([name])]
    if repeated := next((name for name in used if used.count(name) > 1), None):
        raise SyncError(f"line {line} names the column {repeated!r} twice; rename one")
    return delimiter, line, header


def _headers(text: str) -> list[tuple[str, int, list[str]]]:
    headers = []
    for delimiter in DELIMITERS:
        records = islice(_records(text[:100_000], delimiter), MOST_ROWS_ABOVE * 2)
        numbered = [(line, cells) for line, cells in records if isinstance(cells, list)]
        rows = [cells for _, cells in numbered]
        headers += [
            (delimiter, line, cells)
            for at, (line, cells) in enumerate(numbered[:MOST_ROWS_ABOVE])
            if "content" in _known(cells)
            and _starts_table(cells, rows[:at])
            and not _is_data(cells, rows[at + 1 :])
        ]
    return headers


def _starts_table(cells: list[str], above: list[list[str]]) -> bool:
    """Whether all that stands above it is a title or a note, rather than the table's first rows."""
    width = len(_names(cells))
    as_wide = [row for row in above if len(_names(row)) >= width]
    if not as_wide:
        return True
    if width == 1:
        is_preamble = all(re.search("[#:=]", row[0]) for row in as_wide)
        return is_preamble or not _names(above[-1]) or _names(cells) == ["content"]
    is_all_names = len(_known(cells)) == width
    is_set_apart = not _names(above[-1]) and len(_known(cells)) > 1
    return (is_all_names or is_set_apart) and not any("type" in _known(row) for row in as_wide)


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """A row such as `Deploys run at noon,fact` holds a column's name only by chance."""
    columns = [at for at, cell in enumerate(cells) if "content" in _known([cell])]
    values = [
        plain_name(row[at]) for row in below if row != cells for at in columns if at < len(row)
    ]
    if sum(value in TYPES for value in values) > len([v for v in values if v]) / 2:
        return True
    others = [cell for cell in cells if not _known([cell])]
    return "content" not in _names(cells) and any(
        _VALUE.fullmatch(cell.strip()[:200]) for cell in others
    )


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str] | Rejection]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error:
            lines = f"line {line}" + (f" to {reader.line_num}" if reader.line_num > line else "")
            yield line, Rejection(lines, "a quotation mark is not closed, or not doubled")


def _known(cells: list[str]) -> set[str]:
    return set(known_fields(dict.fromkeys(cells, "value")))


def _names(cells: list[str]) -> list[str]:
    return [name for cell in cells if (name := plain_name(cell))]
