"""Adding rules to a repository's own instruction file. They are the team's from then on."""

from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile

HEADING = "## Team rules"


def instruction_file(folder: Path) -> Path:
    """The one that the repository has, or else AGENTS.md, which most harnesses read."""
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    files = [root / name for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md")]
    return next(filter(Path.is_file, files), files[0])


def add_rules(path: Path, lines: list[str]) -> list[str]:
    """Returns the lines that were new. Everything else in the file stays as it is."""
    found = textfile.read(path)
    text = textfile.Text.decode(found or b"", path)
    kept = text.body.removesuffix("\n").split("\n") if text.body else []
    if not (new := [line for line in dict.fromkeys(lines) if line not in kept]):
        return []
    if HEADING not in kept:
        kept += [""] * bool(kept) + [HEADING, ""]
    at = kept.index(HEADING) + 1
    at += kept[at : at + 1] == [""]
    while at < len(kept) and kept[at].startswith(("- ", "  ")):
        at += 1
    kept[at:at] = new
    if not textfile.replace(path, found, text.encode("\n".join(kept) + "\n")):
        raise SyncError(f"{path} changed just now, so nothing was added. Try again.")
    return new
