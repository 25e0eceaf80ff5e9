"""Where things lie in a workspace. Standard library only: hooks and start-up import it."""

import os
import re
from pathlib import Path

from signet_mcp.errors import SignetError

DEFAULT_AGENT = "default"
MEMORY_FILE = "MEMORY.md"  # Generated; a person writes the others.
IDENTITY_FILES = ("AGENTS.md", "SOUL.md", "USER.md", "IDENTITY.md", MEMORY_FILE)
# A harness that dreams for Signet runs in a folder whose name begins so.
DREAMING_FOLDER = "signet-dreaming-"


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.settings_file = root / "signet.toml"
        self.memory = root / "memory"
        self.database = self.memory / "memories.duckdb"
        self.index = self.memory / "index"
        self.backups = self.memory / "backups"
        self.tokens = self.memory / "tokens.json"
        self.sync_repository = self.memory / "sync.git"
        self.secrets = root / ".secrets"
        self.run = root / ".run"
        self.log = self.run / "leader.log"
        # The sidecar's last sync: which harnesses have a block, and which files are left out.
        self.sync_note = self.run / "identity.json"

    @classmethod
    def locate(cls, named: str | None = None) -> "Workspace":
        place = named or os.environ.get("SIGNET_WORKSPACE") or os.environ.get("SIGNET_PATH")
        try:
            return cls(Path(place or "~/.agents").expanduser().resolve())
        except (OSError, RuntimeError) as error:
            raise SignetError(
                f"The workspace cannot be located ({error}). Give an absolute path as --workspace."
            ) from error

    def create(self) -> None:
        try:
            # Other tools share the root, so an existing one keeps its permissions.
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.memory, self.run):
                folder.mkdir(mode=0o700, exist_ok=True)
                if (mode := folder.stat().st_mode) & 0o077:
                    folder.chmod(mode & 0o700)
        except OSError as error:
            raise SignetError(
                f"The workspace {self.root} cannot be used ({error.strerror}). "
                "Make it a writable folder, or choose another with --workspace."
            ) from error

    def identity_file(self, agent: str, name: str) -> Path:
        return self.root / name if agent == DEFAULT_AGENT else self.root / "agents" / agent / name


def agent_name(named: str | None = None) -> str:
    """The agent that this process acts as."""
    name = named or os.environ.get("SIGNET_AGENT_ID") or DEFAULT_AGENT
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise SignetError(
            f"{name[:80]!r} cannot name an agent. Use up to 64 letters, digits, '-', '_' and '.'."
        )
    return name
