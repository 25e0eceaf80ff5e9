"""Which log records the remote already holds."""

from collections.abc import Collection

from signet_store.database import Database, number_list


class Travelled:
    def __init__(self, database: Database) -> None:
        self._database = database

    def among(self, digests: Collection[int]) -> set[int]:
        rows = self._database.rows(
            f"SELECT digest FROM travelled WHERE digest IN {number_list(digests)}"
        )
        return {digest for (digest,) in rows}

    def add(self, digests: Collection[int]) -> None:
        self._database.execute(
            """INSERT OR IGNORE INTO travelled SELECT unnest(from_json(?, '["BIGINT"]'))""",
            str(sorted(set(digests))),
        )

    def clear(self) -> None:
        self._database.execute("DELETE FROM travelled")
