"""Tokens, and who each one is.

They are kept in a file beside the store, so that no backup, restore, export or sync carries one.
"""

import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from signet_mcp.errors import SignetError
from signet_mcp.workspace import Workspace
from signet_store.files import publish

TokenRole = Literal["readonly", "agent", "operator", "admin"]
# Noting each use would cost a write to disk.
LAST_USE_PRECISION = timedelta(minutes=10)


class Token(BaseModel):
    name: str
    hash: str
    agent: str
    role: TokenRole
    project: str | None = None  # Its id.
    created_at: datetime
    expires_at: datetime | None = None
    revoked_at: datetime | None = None
    last_used_at: datetime | None = None

    def status(self, now: datetime) -> Literal["active", "expired", "revoked"]:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= now else "active"


class InvalidToken(SignetError):
    pass


class Tokens:
    def __init__(self, workspace: Workspace) -> None:
        self._path = workspace.tokens
        self._by_hash: dict[str, Token] | None = None
        # Hold it from reading a token to saving it.
        self.lock = threading.RLock()

    def all(self) -> list[Token]:
        return list(self._loaded().values())

    def save(self, *changed: Token) -> None:
        with self.lock:
            by_hash = self._loaded() | {token.hash: token for token in changed}
            publish(self._path, TypeAdapter(list[Token]).dump_json([*by_hash.values()], indent=1))
            self._by_hash = by_hash

    def verify(self, token_hash: str) -> Token:
        token, now = self._loaded().get(token_hash), datetime.now(UTC)
        status = token.status(now) if token else "not known here"
        if token is None or status != "active":
            raise InvalidToken(f"The token is {status}. Ask the server's owner for a new one.")
        if not token.last_used_at or now - token.last_used_at > LAST_USE_PRECISION:
            with self.lock, suppress(OSError):  # A full disk must not stop a read.
                self.save(self._loaded()[token_hash].model_copy(update={"last_used_at": now}))
        return token

    def _loaded(self) -> dict[str, Token]:
        """At first use, so that a damaged file stops no local call."""
        if self._by_hash is not None:
            return self._by_hash
        with self.lock:
            try:
                tokens = TypeAdapter(list[Token]).validate_json(self._path.read_bytes())
            except FileNotFoundError:
                tokens = []
            except ValidationError as error:
                raise SignetError(
                    "The server's memory/tokens.json is damaged. "
                    "Its owner can delete it, and create the tokens again."
                ) from error
            self._by_hash = {token.hash: token for token in tokens}
            return self._by_hash
