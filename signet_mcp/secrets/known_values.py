"""The vault's values as intake needs them: on every write, so usually for the price of a `stat`."""

import logging
import threading
import time
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from signet_mcp.errors import SignetError
from signet_mcp.secrets.presence import VAULT_FILE
from signet_mcp.settings import SecretsSettings

if TYPE_CHECKING:
    from signet_mcp.secrets.vault import Vault

log = logging.getLogger("signet.vault")

# Anything shorter ("true", "3000") is in too much ordinary text to be taken out of all of it.
SHORTEST_RECOGNISED = 6


@dataclass(frozen=True)
class VaultReading:
    """The values to scrub. With a `problem`, they are the last that could be read."""

    values: tuple[str, ...] = field(default=(), repr=False)
    problem: str | None = None


class KnownValues:
    def __init__(self, folder: Path, retry_seconds: float = 10) -> None:
        self._folder = folder
        self._settings: SecretsSettings | None = None
        self._vault: Vault | None = None
        self._retry_seconds = retry_seconds
        self._lock = threading.Lock()
        self._version: tuple[int, ...] | None = None
        self._reading = VaultReading()
        self._retry_at = 0.0

    def current(self, settings: SecretsSettings) -> VaultReading:
        """Only a changed vault makes the caller wait; a failed reading is retried behind it."""
        with self._lock:
            version = self._version_on_disk()
            if (version, settings) != (self._version, self._settings):
                if settings != self._settings:
                    self._settings, self._vault = settings, None
                self._settle(self._read(settings) if version is not None else VaultReading())
                self._version = version
            elif self._reading.problem and time.monotonic() >= self._retry_at:
                self._retry_at = float("inf")
                threading.Thread(target=self._retry, args=(version, settings), daemon=True).start()
            return self._reading

    def _retry(self, version: tuple[int, ...], settings: SecretsSettings) -> None:
        reading = self._read(settings)
        with self._lock:
            if (version, settings) == (self._version, self._settings):
                self._settle(reading)

    def _settle(self, reading: VaultReading) -> None:
        if reading.problem and reading.problem != self._reading.problem:
            log.warning("Vault values are not being scrubbed. %s", reading.problem)
        self._reading = reading
        self._retry_at = time.monotonic() + self._retry_seconds

    def _read(self, settings: SecretsSettings) -> VaultReading:
        from signet_mcp.secrets.vault import Vault  # An empty vault never loads libsodium.

        # It is kept because it remembers its key: the keychain may have locked since.
        vault = self._vault = self._vault or Vault(self._folder, settings, attended=False)
        try:
            values = (_as_intake_sees(secret.value) for secret in vault.unseal().values())
            return VaultReading(
                tuple(value for value in values if len(value) >= SHORTEST_RECOGNISED)
            )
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


def _as_intake_sees(value: str) -> str:
    return unicodedata.normalize("NFC", value.replace("\r\n", "\n")).strip()
