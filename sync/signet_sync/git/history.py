"""Committing the workspace's own files to its own repository."""

from collections.abc import Collection
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.git.command import Git, GitFailed
from signet_sync.git.own_files import is_own, own_files

AUTHOR = ("-c", "user.name=Signet", "-c", "user.email=signet@localhost")


def commit_own_files(root: Path, held_back: Collection[str]) -> list[str]:
    """Returns the files that changed. What else is staged stays staged, and out of the commit."""
    git = Git(root)
    try:
        if not (root / ".git").exists():
            _start(git)
        tracked = git.run("ls-files", "-z").decode(errors="replace").split("\0")
        names = {*own_files(root), *(name for name in tracked if is_own(root, name))}
        changed = _changed(git, sorted(names - set(held_back)))
        if changed:
            git.run("add", "--", *changed)
            author = () if git.succeeds("config", "user.email") else AUTHOR
            message = f"Update {', '.join(changed)}"
            git.run(*author, "commit", "--only", "--no-gpg-sign", "-m", message, "--", *changed)
    except GitFailed as error:
        raise SyncError(f"Auto-commit failed ({error}). Run `git status` in {root}.") from error
    return changed


def _start(git: Git) -> None:
    git.run("init")
    # So that the user's own `git add -A` cannot take the vault or the store either.
    exclude = git.folder / ".git" / "info" / "exclude"
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a", encoding="utf-8") as file:
        file.write("/.secrets/\n/.run/\n/memory/\n")


def _changed(git: Git, names: list[str]) -> list[str]:
    if not names:
        return []
    listing = git.run("status", "--porcelain", "-z", "--no-renames", "-uall", "--", *names)
    entries = [entry for entry in listing.decode().split("\0") if entry]
    if any("U" in entry[:2] for entry in entries):
        raise GitFailed("a merge is unfinished")
    return [entry[3:] for entry in entries]
