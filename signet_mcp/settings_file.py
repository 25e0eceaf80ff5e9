"""Reading `signet.toml`, and changing one key while keeping the rest as the user wrote it."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from signet_mcp.errors import SignetError
from signet_mcp.settings import Settings
from signet_mcp.text import decode_text
from signet_store.files import publish


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = ""
        self._settings = Settings()

    def read(self) -> Settings:
        """The settings as they stand now; parsed again only when the file has changed."""
        text = self._read_text()
        if text != self._text:
            self._settings = self._validate(text)
            self._text = text
        return self._settings

    def values(self, key: str = "") -> dict[str, Any]:
        """Dotted keys and their values: all of them, a section's, or just one."""
        values = dict(_flatten(self.read().model_dump(mode="json")))
        chosen = {k: v for k, v in values.items() if not key or f"{k}.".startswith(f"{key}.")}
        if not chosen:
            raise _unknown_setting(key)
        return chosen

    def set_from_text(self, key: str, typed: str) -> object:
        """Set a key to what a person typed: a TOML value, or else plain text."""
        is_list = isinstance(default_values().get(key), list)
        plain = [item.strip() for item in typed.split(",") if item.strip()] if is_list else typed
        try:
            value = tomllib.loads(f"value = {typed}")["value"]
            self.set(key, value)
        except (ValueError, RecursionError, _InvalidValue):
            self.set(key, value := plain)
        return value

    def set(self, key: str, value: object) -> None:
        """Set a key or a whole table. None removes it."""
        import tomlkit  # Only writers pay for it.

        text = self._read_text()
        self._parse(text)
        table: Any = (document := tomlkit.parse(text))
        *sections, name = key.split(".")
        for section in sections:
            table = table.setdefault(section, tomlkit.table())
            if not isinstance(table, dict):
                raise _unknown_setting(key)
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
        self._require_valid(key, tomlkit.dumps(document))
        self._write(tomlkit.dumps(document))

    def _require_valid(self, key: str, text: str) -> None:
        """Faults under other keys are let be, so that a file can be mended one key at a time."""
        try:
            Settings.model_validate(self._parse(text))
        except ValidationError as error:
            for fault in error.errors():
                place = _dotted(fault["loc"])
                if fault["type"] == "extra_forbidden" and f"{key}.".startswith(f"{place}."):
                    raise _unknown_setting(key) from error
                if f"{place}.".startswith(f"{key}.") or key.startswith(f"{place}."):
                    raise _InvalidValue(f"{key} was not changed: {_cause(fault)}.") from error

    def _write(self, text: str) -> None:
        try:
            publish(self._path.resolve(), text.encode())
        except OSError as error:
            raise SignetError(
                f"{self._path} cannot be written ({error.strerror}). Make its folder writable."
            ) from error

    def _read_text(self) -> str:
        try:
            return decode_text(self._path.read_bytes())
        except FileNotFoundError:
            return ""
        except (OSError, UnicodeError) as error:
            raise self._broken(str(error)) from error

    def _parse(self, text: str) -> dict[str, Any]:
        try:
            return tomllib.loads(text)
        except ValueError as error:
            raise self._broken(str(error)) from error
        except RecursionError as error:
            raise self._broken("it nests too deeply") from error

    def _validate(self, text: str) -> Settings:
        try:
            return Settings.model_validate(self._parse(text))
        except ValidationError as error:
            fault = error.errors()[0]
            raise self._broken(f"{_dotted(fault['loc'])}: {_cause(fault)}") from error

    def _broken(self, cause: str) -> SignetError:
        return SignetError(f"{self._path} cannot be used ({cause}). Correct it and try again.")


def default_values() -> dict[str, Any]:
    """Every setting's dotted key, with its default."""
    return dict(_flatten(Settings().model_dump()))


class _InvalidValue(SignetError):
    pass


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _dotted(location: tuple[int | str, ...]) -> str:
    return ".".join(str(part) for part in location)


def _cause(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "extra_forbidden":
        return "no such setting"
    return str(fault["msg"]).removeprefix("Value error, ").rstrip(".")


def _unknown_setting(key: str) -> SignetError:
    close = difflib.get_close_matches(key, default_values(), n=1)
    advice = f"Did you mean {close[0]}?" if close else "`signet config get` lists them all."
    return SignetError(f"There is no setting {key!r}. {advice}")
