"""The master key: in the OS keychain, or else in a file outside the workspace."""

import base64
import hashlib
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.secrets.keychain import SESSION_BUS, Keychain, KeychainError, NoKeychainError
from signet_mcp.secrets.presence import VAULT_FILE
from signet_mcp.secrets.vault_file import KeyReference
from signet_mcp.settings import SecretsSettings
from signet_store.files import flush

KEY_FILE_VARIABLE = "SIGNET_SECRETS_KEY_FILE"
KEY_BYTES = 32
UNATTENDED_SECONDS = 5


@dataclass(frozen=True)
class MasterKeys:
    """Finds one vault's key. Unattended, it raises no unlock prompt and gives up sooner."""

    folder: Path
    settings: SecretsSettings
    attended: bool

    def find(self, reference: KeyReference) -> bytes:
        """Return the key that sealed the vault. A failure here never makes a new one."""
        if reference.source == "keychain":
            key = _decode(self._keychain(reference.session_bus).fetch(reference.location))
            place = "the OS keychain"
        else:
            path = self._likely_key_file(Path(reference.location))
            key, place = _read_key_file(path), str(path)
        if key is None or _fingerprint(key) != reference.fingerprint:
            raise SignetError(
                f"The key that sealed this vault is not in {place}. Restore it, or move "
                f"{self.folder / VAULT_FILE} aside and put the secrets again."
            )
        return key

    def provide(self) -> tuple[bytes, KeyReference]:
        """Return a key for an empty vault: the one already in its place, or else a new one."""
        offered = base64.b64encode(os.urandom(KEY_BYTES)).decode()
        if self.settings.keychain:
            with suppress(NoKeychainError):
                return self._provide_in_keychain(offered)
        return self._provide_in_file(offered)

    def _provide_in_keychain(self, offered: str) -> tuple[bytes, KeyReference]:
        account = str(self.folder.resolve())
        try:
            key = _decode(self._keychain(None).fetch(account, offered))
            if key is None:
                raise KeychainError("it did not keep the key")
        except NoKeychainError:
            raise
        except KeychainError as error:
            raise SignetError(
                f"{error.cause} Unlock it, or use a key file: "
                "signet config set secrets.keychain false"
            ) from None
        return key, KeyReference(source="keychain", location=account, fingerprint=_fingerprint(key))

    def _provide_in_file(self, offered: str) -> tuple[bytes, KeyReference]:
        path = _overriding_key_file() or self._configured_key_file()
        if path.resolve().is_relative_to(self.folder.parent.resolve()):
            raise SignetError(
                f"The key file {path} is inside the workspace, beside what it protects. "
                f"Set {KEY_FILE_VARIABLE} to a path outside it."
            )
        _create_key_file(path, offered)
        key = _read_key_file(path)
        if key is None:
            raise SignetError(
                f"{path} exists and is not a vault key ({KEY_BYTES} bytes in base64); it was left "
                f"untouched. Set {KEY_FILE_VARIABLE} to a path that is free."
            )
        return key, KeyReference(source="file", location=str(path), fingerprint=_fingerprint(key))

    def _keychain(self, recorded_bus: str | None) -> Keychain:
        seconds = self.settings.keychain_timeout_seconds
        return Keychain(
            seconds=seconds if self.attended else min(seconds, UNATTENDED_SECONDS),
            may_prompt=self.attended,
            session_bus=os.environ.get(SESSION_BUS) or recorded_bus,
        )

    def _likely_key_file(self, recorded: Path) -> Path:
        """The recorded path serves processes whose environment a harness has filtered."""
        candidates = (recorded, self._configured_key_file())
        return _overriding_key_file() or next(filter(os.path.exists, candidates), recorded)

    def _configured_key_file(self) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return (self.settings.key_file or config / "signet" / "vault.key").expanduser().absolute()


def _overriding_key_file() -> Path | None:
    named = os.environ.get(KEY_FILE_VARIABLE)
    return Path(named).expanduser().absolute() if named else None


def _create_key_file(path: Path, key: str) -> None:
    """Linking never replaces, so two workspaces that start together end up with one key."""
    try:
        if path.exists():
            return
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
            draft.write(f"{key}\n".encode())
            flush(Path(draft.name))
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)
        flush(path.parent)
    except OSError as error:
        raise _unusable(path, error) from error


def _read_key_file(path: Path) -> bytes | None:
    try:
        return _decode(path.read_text(encoding="ascii", errors="replace"))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _unusable(path, error) from error


def _unusable(path: Path, error: OSError) -> SignetError:
    return SignetError(
        f"Cannot use the key file {path}: {error.strerror}. Fix that, or set {KEY_FILE_VARIABLE}."
    )


def _decode(text: str | None) -> bytes | None:
    try:
        key = base64.b64decode((text or "").strip(), validate=True)
    except ValueError:
        return None
    return key if len(key) == KEY_BYTES else None


def _fingerprint(key: bytes) -> str:
    return hashlib.blake2b(b"signet-vault", key=key, digest_size=16).hexdigest()
