"""Whether the vault holds anything. `signet serve` asks before it imports anything heavy."""

from pathlib import Path

VAULT_FILE = "vault.json"


def holds_secrets(folder: Path) -> bool:
    """One `stat` answers, because the vault file goes when its last secret does."""
    try:
        return (folder / VAULT_FILE).is_file()
    except OSError:
        return False
