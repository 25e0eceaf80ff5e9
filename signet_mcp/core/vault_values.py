"""The leader's reading of the vault, which text is scrubbed with on its way in and out."""

from typing import Any

from signet_mcp.core.runtime import Runtime
from signet_mcp.safety.credentials import scrub
from signet_mcp.secrets.known_values import VaultReading

# The fields of a reply that hold stored words. Others are names that a client may depend on.
_PROSE = ("text", "content", "quote", "before", "after", "value", "hints", "tags", "reason")


def vault_values(runtime: Runtime) -> VaultReading:
    return runtime.known_values.current(runtime.settings.secrets)


def without_vault_values(runtime: Runtime, reply: dict[str, Any]) -> dict[str, Any]:
    """Text that was stored before a secret was put in the vault may still hold its value."""
    values = vault_values(runtime).values

    def hidden(value: Any, is_prose: bool) -> Any:
        if isinstance(value, dict):
            return {name: hidden(each, name in _PROSE) for name, each in value.items()}
        if isinstance(value, list):
            return [hidden(each, is_prose) for each in value]
        if is_prose and isinstance(value, str) and any(secret in value for secret in values):
            return scrub(value, values).text
        return value

    return dict(hidden(reply, False)) if values else reply
