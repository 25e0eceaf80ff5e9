"""The vault's values as intake needs them: on every write, so usually for the price of a `stat`."""

import logging
import threading
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from signet_mcp.errors import SignetError
from signet_mcp.secrets.presence import VAULT_FILE
from signet_mcp.secrets.settings import SecretsSettings

if TYPE_CHECKING:
    from signet_mcp.secrets.vault import Vault

log = logging.getLogger(__name__)

# Anything shorter ("true", "3000") is in too much ordinary text to be taken out of all of it.
SHORTEST_RECOGNISED = 6


@dataclass(frozen=True)
class Reading:
    """The values to scrub. With a `problem`, they are the last that could be read."""

    values: tuple[str, ...] = field(default=(), repr=False)
    problem: str | None = None


class KnownValues:
    def __init__(self, folder: Path, settings: SecretsSettings, retry_seconds: float = 10) -> None:
        self._folder = folder
        self._settings = settings
        self._retry_seconds = retry_seconds
        self._lock = threading.Lock()
        self._version: tuple[int, ...] | None = None
        self._reading = Reading()
        self._retry_at = 0.0

    def current(self) -> Reading:
        """Only a changed vault makes the caller wait; a failed reading is retried behind it."""
        with self._lock:
            version = self._version_on_disk()
            if version != self._version:
                self._settle(self._read() if version is not None else Reading())
                self._version = version
            elif self._reading.problem and time.monotonic() >= self._retry_at:
                self._retry_at = float("inf")
                threading.Thread(target=self._retry, args=(version,), daemon=True).start()
            return self._reading

    def _retry(self, version: tuple[int, ...]) -> None:
        reading = self._read()
        with self._lock:
            if version == self._version:
                self._settle(reading)

    def _settle(self, reading: Reading) -> None:
        if reading.problem and reading.problem != self._reading.problem:
            log.warning("Vault values are not being scrubbed. %s", reading.problem)
        self._reading = reading
        self._retry_at = time.monotonic() + self._retry_seconds

    def _read(self) -> Reading:
        try:
            values = (secret.value.strip() for secret in self._vault.unseal().values())
            return Reading(tuple(value for value in values if len(value) >= SHORTEST_RECOGNISED))
        except SignetError as error:
            return replace(self._reading, problem=str(error))

    def _version_on_disk(self) -> tuple[int, ...] | None:
        try:
            status = (self._folder / VAULT_FILE).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    @cached_property
    def _vault(self) -> "Vault":
        from signet_mcp.secrets.vault import Vault  # An empty vault never loads libsodium.

        return Vault(self._folder, self._settings, attended=False)
