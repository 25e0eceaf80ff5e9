"""The vault on disk: one JSON file of sealed values, replaced whole under a lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from signet_mcp.errors import SignetError
from signet_mcp.secrets.presence import VAULT_FILE
from signet_store.files import flush, publish

LOCK_SECONDS = 60


class KeyReference(BaseModel):
    """Where the master key is, and how to tell it from another key."""

    source: Literal["keychain", "file"]
    location: str  # The keychain account, or the key file's path.
    fingerprint: str
    session_bus: str | None = None  # For processes whose environment a harness has filtered.


class SealedSecret(BaseModel):
    ciphertext: str
    allow: list[str]
    updated_at: datetime


class Contents(BaseModel):
    format: Literal["signet-vault-1"]
    key: KeyReference
    secrets: dict[str, SealedSecret]
    # Sealed references. They stand apart, so that an older server never takes one for a value.
    links: dict[str, SealedSecret] = {}


def read_contents(folder: Path) -> Contents | None:
    path = folder / VAULT_FILE
    try:
        return Contents.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SignetError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValidationError:
        raise SignetError(
            f"{path} is damaged, or another program or a newer Signet wrote it; it was left "
            "untouched. Restore it, or move it aside to start a new vault."
        ) from None


def write_contents(folder: Path, contents: Contents) -> None:
    if contents.secrets or contents.links:
        publish(folder / VAULT_FILE, contents.model_dump_json(indent=2).encode())
    else:
        (folder / VAULT_FILE).unlink()
        flush(folder)


@contextmanager
def changing(folder: Path) -> Iterator[Contents | None]:
    """Hold the writers' lock, and yield what the vault holds once it is taken."""
    from filelock import FileLock, Timeout  # The leader only reads, and need not load it.

    try:
        _prepare(folder)
        with FileLock(folder / "vault.lock", timeout=LOCK_SECONDS, mode=0o600):
            yield read_contents(folder)
    except Timeout:
        raise SignetError(
            f"Another command has held the vault for {LOCK_SECONDS} s. End it, then try again."
        ) from None
    except OSError as error:
        raise SignetError(
            f"Cannot write to {folder}: {error.strerror}. Check its permissions and free space."
        ) from error


def _prepare(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    # The workspace may sit in a dotfiles repository, and the vault never travels.
    if not (folder / ".gitignore").exists():
        publish(folder / ".gitignore", b"*\n")
