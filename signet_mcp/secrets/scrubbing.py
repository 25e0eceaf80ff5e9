"""The leader's reading of the vault, which intake scrubs with."""

from signet_mcp.runtime import Runtime
from signet_mcp.secrets.known_values import KnownValues, Reading


def vault_values(runtime: Runtime) -> Reading:
    return runtime.shared(_known_values).current(runtime.settings.secrets)


def _known_values(runtime: Runtime) -> KnownValues:
    return KnownValues(runtime.workspace.secrets)
