"""Whether the vault holds anything. `signet serve` asks before it imports anything heavy."""

import json
from pathlib import Path

VAULT_FILE = "vault.json"
# Signet's own, which no program is given.
TEAM_TOKEN = "SIGNET_TEAM_TOKEN"


def holds_secrets(folder: Path) -> bool:
    """The vault file goes when its last secret does. A damaged one is for the tools to report."""
    try:
        if not (folder / VAULT_FILE).is_file():
            return False
    except OSError:
        return False
    try:
        contents = json.loads((folder / VAULT_FILE).read_bytes())
        return [*contents["secrets"], *contents.get("links", ())] != [TEAM_TOKEN]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return True
