"""The names of the toolsets. Standard library only."""

from collections.abc import Sequence

from signet_mcp.errors import SignetError

TOOLSETS = ("memory", "knowledge", "dreaming", "messaging", "secrets")
DEFAULT_TOOLSETS = ("memory", "knowledge")


def expand_toolsets(names: Sequence[str]) -> list[str]:
    if unknown := [name for name in names if name not in (*TOOLSETS, "all")]:
        raise SignetError(
            f"There is no toolset {unknown[0]!r}. Choose from {', '.join(TOOLSETS)} and all."
        )
    return [name for name in TOOLSETS if name in names or "all" in names]
