"""Finding the rows that contain a text exactly."""

from signet_store.database import Database


def rows_containing(database: Database, text: str) -> list[tuple[int, str]]:
    """Numbers and ids, in any state."""
    return database.rows(
        "SELECT number, id FROM evidence WHERE contains(content, $1) "
        "OR contains(concat_ws(' ', structured, hints::VARCHAR, tags::VARCHAR), $1) "
        "ORDER BY number",
        text,
    )
