"""The leader's reading of the vault, which text is scrubbed with on its way in and out."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel

from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import SignetError
from signet_mcp.schema import Record, Request
from signet_mcp.secrets.known_values import VaultReading
from signet_mcp.secrets.masking import mask_all, read_vault
from signet_mcp.workspace import DEFAULT_AGENT


def vault_values(runtime: Runtime) -> VaultReading:
    return runtime.known_values.current(runtime.settings.secrets)


class ReplyMask:
    """Build it once every feature has been imported."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # Clients depend on field names and fixed choices. A password such as "memory" must not
        # break them, and masking those would only give it away.
        self._keywords = {DEFAULT_AGENT, *_keywords_of(Record), *_keywords_of(Request)}

    def __call__(self, frame: dict[str, Any]) -> dict[str, Any]:
        try:
            values = vault_values(self._runtime).values
        except SignetError:  # The settings are broken, and the error that says so may quote them.
            values = read_vault(self._runtime.workspace).values
        if not values:
            return frame
        return {name: mask_all(part, values, self._keywords) for name, part in frame.items()}


def _keywords_of(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        yield from _literals(field.annotation)
    for subclass in model.__subclasses__():
        yield from _keywords_of(subclass)


def _literals(annotation: object) -> Iterator[str]:
    for argument in get_args(annotation):
        yield from [argument] if isinstance(argument, str) else _literals(argument)
