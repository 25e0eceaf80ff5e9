"""The files that a person writes in the workspace, as a model may be given them."""

from collections.abc import Sequence
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.safety.credentials import scrub
from signet_mcp.text import decode_text
from signet_mcp.workspace import Workspace
from signet_sync.ignore import IGNORE_FILE, IgnoreRules


def read_scrubbed(path: Path, vault_values: Sequence[str]) -> str:
    """Without credentials or private spans. A missing file is empty."""
    try:
        return scrub(decode_text(path.read_bytes()), vault_values).text
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeError) as error:
        raise SignetError(f"{path} cannot be read ({error}). Save it as UTF-8 text.") from error


def is_ignored(workspace: Workspace, path: Path) -> bool:
    return IgnoreRules(workspace.root / IGNORE_FILE).ignores(path.relative_to(workspace.root))
