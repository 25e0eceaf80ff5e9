"""The note in a harness's folder of what `connect` wrote there, and for which workspace."""

from pathlib import Path

from pydantic import BaseModel

from signet_sync.harnesses.installation import Installation


class Receipt(BaseModel):
    harness: str
    written: dict[Path, str] = {}
    """The digest of each config file as Signet left it."""
    folders: list[Path] = []
    workspace: Path | None = None


def connected_workspace(installation: Installation) -> Path | None:
    """The workspace that last connected the harness. A copy of it lists the harness too."""
    try:
        return Receipt.model_validate_json(receipt_path(installation).read_bytes()).workspace
    except (OSError, ValueError):
        return None


def receipt_path(installation: Installation) -> Path:
    return installation.folder / ".signet-receipt.json"
