"""Finding the rows that contain a text, or that could contain some wording."""

from collections.abc import Sequence

from signet_store.database import Database

_TEXT = "concat_ws(' ', content, structured, speaker, hints::VARCHAR, tags::VARCHAR)"
# Outside these ranges a character may stand for ASCII letters, as a ligature does, or for nothing.
_UNUSUAL = "[^\\x00-\\x7fÀ-Þà-ÿЀ-ӿ‐-‧←-⏿─-➿。、ぁ-ヺ一-鿿🌀-🫿]"


def rows_that_may_hold(database: Database, anchor_sets: Sequence[Sequence[str]]) -> list[int]:
    """The rows that have every word of some set, or that could spell them in an unusual way."""
    if not anchor_sets:
        return []
    tests = [" AND ".join(["contains(text, ?)"] * len(words)) or "true" for words in anchor_sets]
    rows = database.rows(
        f"SELECT number FROM (SELECT number, lower({_TEXT}) AS text FROM evidence "
        f"WHERE state <> 'purged') WHERE {' OR '.join(tests)} "
        "OR (strlen(text) > length(text) AND regexp_matches(text, ?)) ORDER BY number",
        *(word for words in anchor_sets for word in words),
        _UNUSUAL,
    )
    return [number for (number,) in rows]


def rows_containing(database: Database, text: str) -> list[tuple[int, str]]:
    """Numbers and ids, in any state."""
    return database.rows(
        "SELECT number, id FROM evidence WHERE contains(content, $1) "
        "OR contains(concat_ws(' ', structured, hints::VARCHAR, tags::VARCHAR), $1) "
        "ORDER BY number",
        text,
    )
