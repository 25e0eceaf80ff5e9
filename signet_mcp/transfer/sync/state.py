"""How far this store and its remote have come. It lives in the store, so a restore rewinds it."""

from typing import Self
from uuid import uuid4

from pydantic import BaseModel, Field

from signet_store.store import Store

KEY = "sync"


class Seen(BaseModel):
    """A file as it last stood here (a digest) and there (a blob). None if it did not exist."""

    local: str | None = None
    remote: str | None = None


class SyncState(BaseModel):
    device: str = Field(default_factory=lambda: uuid4().hex[:8])
    address: str = ""
    applied: str | None = None  # The last commit whose logs are in the store.
    kinds: list[str] = []
    positions: dict[str, int] = {}  # In each feed of outgoing records.
    files: dict[str, Seen] = {}

    @classmethod
    def load(cls, store: Store) -> Self:
        return cls.model_validate_json(store.meta.get(KEY) or "{}")

    def save(self, store: Store) -> None:
        if (text := self.model_dump_json()) != store.meta.get(KEY):
            store.meta.set(KEY, text)
