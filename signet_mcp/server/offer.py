"""Which tools and prompts a server offers.

They are read from `recorded/`, which `scripts/record-opening` writes from the operations, so that
a server can list them without importing anything.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from signet_mcp.secrets.presence import holds_secrets
from signet_mcp.text import decode_text
from signet_mcp.toolsets import DEFAULT_TOOLSETS, expand_toolsets
from signet_mcp.workspace import Workspace

RECORDED = Path(__file__).parent / "recorded"


class Offer:
    """Worked out afresh at each listing, so that it cannot lag behind the settings."""

    def __init__(self, workspace: Workspace, chosen: Sequence[str] | None) -> None:
        self._workspace = workspace
        self._chosen = None if chosen is None else expand_toolsets(chosen)
        self.at_launch = self.toolsets()

    def toolsets(self) -> list[str]:
        return self._configured() if self._chosen is None else self._chosen

    def entries(self, kind: str) -> list[dict[str, Any]]:
        """The "tools" or the "prompts", as they stand on the wire."""
        return [entry for name in self.toolsets() for entry in _recorded(name)[kind]]

    def _configured(self) -> list[str]:
        names, offer_secrets = list(DEFAULT_TOOLSETS), True
        try:
            text = decode_text(self._workspace.settings_file.read_bytes())
            if "tools" in text:
                import tomllib  # Costs as much as the rest of start-up.

                settings = tomllib.loads(text)
                offer_secrets = settings.get("secrets", {}).get("offer_tools", True)
                names = expand_toolsets(settings["server"]["tools"])
        except Exception:
            pass  # With the tools listed, the first call can say what is wrong with the file.
        if offer_secrets and holds_secrets(self._workspace.secrets):
            names.append("secrets")
        return expand_toolsets(names)


def is_in_toolset(tool: str, toolset: str) -> bool:
    return any(entry["name"] == tool for entry in _recorded(toolset)["tools"])


@cache
def _recorded(toolset: str) -> dict[str, list[dict[str, Any]]]:
    return dict(json.loads((RECORDED / f"{toolset}.json").read_bytes()))
