"""Single values about the store as a whole."""

from signet_store.database import Database


class Meta:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> str | None:
        value: str | None = self._database.value("SELECT value FROM meta WHERE key = ?", key)
        return value

    def set(self, key: str, value: str) -> None:
        self._database.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    @property
    def generation(self) -> str:
        """Names this store's contents. An index built from another generation is discarded."""
        return str(self.get("generation"))
