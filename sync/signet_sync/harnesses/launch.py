"""How a harness starts Signet, and the templates that say so."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from signet_sync.harnesses.hook_io import EVENTS, descriptor_folder
from signet_sync.harnesses.installation import Installation

_PLACEHOLDER = re.compile(r"\{([\w:-]+)\}")
_QUOTED_PLACEHOLDER = re.compile(r'"\{(\w+)\}"')


@dataclass(frozen=True)
class Launch:
    """Both are absolute, since harnesses filter the environment of what they start."""

    signet: Path
    workspace: Path

    def standard_entry(self, agent: str | None) -> dict[str, Any]:
        """The config that most MCP clients take."""
        arguments = [
            "serve",
            "--workspace",
            str(self.workspace),
            *(["--agent", agent] if agent else []),
        ]
        return {"mcpServers": {"signet": {"command": str(self.signet), "args": arguments}}}


class Templates:
    def __init__(self, installation: Installation, launch: Launch) -> None:
        signet, workspace, name = str(launch.signet), str(launch.workspace), installation.name
        options = ["--harness", name, "--workspace", workspace]
        self._values = {
            **installation.recorded(),
            **{f"hook:{event}": shlex.join([signet, "hook", event, *options]) for event in EVENTS},
            "signet": signet,
            "workspace": workspace,
            "harness": name,
        }

    def fill(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if isinstance(value, str):
            return _PLACEHOLDER.sub(lambda found: self._values[found[1]], value)
        return value

    def plugin(self, sources: tuple[str, ...]) -> bytes:
        """Join plugin sources, filling each string literal that is just a placeholder."""
        folder = descriptor_folder() / "plugins"
        code = "\n".join((folder / source).read_text(encoding="utf-8") for source in sources)
        return _QUOTED_PLACEHOLDER.sub(
            lambda found: json.dumps(self._values[found[1]], ensure_ascii=False), code
        ).encode()
