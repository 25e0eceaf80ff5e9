"""Finding rows by what the catalog does not hold. The caller applies the visibility rule."""

from collections.abc import Iterable, Sequence

from signet_store.database import Database, number_list


class Lookups:
    """Each returns evidence numbers."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def with_session_key(self, prefix: str) -> list[tuple[int, str]]:
        """With each row's whole key."""
        query = "SELECT number, session_key FROM evidence WHERE starts_with(session_key, ?)"
        return self._database.rows(query, prefix)

    def lasting_calls(self, numbers: Iterable[int]) -> list[int]:
        """Those of the rows that edited a file, made a commit or changed the todo list."""
        return self._numbers(
            f"SELECT evidence FROM actions WHERE evidence IN {number_list(numbers)} "
            "AND (kind IN ('edit', 'todo') OR commit_hash IS NOT NULL)"
        )

    def edits_of(self, paths: Sequence[str]) -> list[int]:
        """The calls that changed one of these files, or a file under the first."""
        return self._numbers(
            "SELECT DISTINCT evidence FROM (SELECT evidence, unnest(paths) AS path FROM actions "
            "WHERE kind = 'edit' AND outcome IN ('ok', 'unknown')) "
            "WHERE list_contains(?, path) OR starts_with(path, ?)",
            list(paths),
            f"{paths[0]}/",
        )

    def making_commits(self, hashes: Sequence[str]) -> list[int]:
        query = "SELECT evidence FROM actions WHERE list_contains(?, left(commit_hash, 7))"
        return self._numbers(query, [each[:7] for each in hashes]) if hashes else []

    def memories_containing(self, text: str) -> list[int]:
        query = "SELECT number FROM evidence WHERE kind = 'memory' AND contains(content, ?)"
        return self._numbers(query, text)

    def _numbers(self, query: str, *parameters: object) -> list[int]:
        return sorted(number for (number,) in self._database.rows(query, *parameters))
