"""CSV and its relatives, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from signet_sync.errors import SyncError
from signet_sync.imports.rows import NAMES, Rejection, Row, known_fields, plain_name

DELIMITERS = (",", ";", "\t", "|")
# A title, notes and blank rows may stand above the header.
MOST_ROWS_ABOVE = 30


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
            yield Row(f"line {line}", known_fields(dict(zip(header, cells, strict=False))))


def has_header(text: str) -> bool:
    return bool(_headers(text))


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
    return [
        (delimiter, line, cells)
        for delimiter in DELIMITERS
        for line, cells in islice(_records(text[:100_000], delimiter), MOST_ROWS_ABOVE)
        if isinstance(cells, list) and "content" in _known(cells)
    ]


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
