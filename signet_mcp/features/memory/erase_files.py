"""Carrying out an erasure order, with the store's lock held and the store not yet open."""

import mimetypes
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from signet_mcp.features.memory.eraser import (
    Eraser,
    ErasureOutcome,
    Order,
    order_file,
    outcome_file,
    read_order,
)
from signet_mcp.workspace import MEMORY_FILE, Workspace
from signet_store.erasing import erase_from, is_store
from signet_store.errors import StoreError
from signet_store.files import flush, publish
from signet_sync.decoding import decode
from signet_sync.errors import SyncError

FAILED = "erasure_failed"
LARGEST_FILE_CHECKED = 200_000_000
_ARCHIVES = ("application/zip", "application/x-7z-compressed", "application/zstd")
_ENTRY = re.compile(r"- \[[a-z]_\w+, ")


def finish_erasure(workspace: Workspace) -> dict[str, str]:
    """Returns the troubles for `status`: a full disk must not keep memory from opening."""
    try:
        if order := read_order(workspace):
            publish(
                outcome_file(workspace), _carry_out(workspace, order).model_dump_json().encode()
            )
            order_file(workspace).unlink()
            flush(workspace.memory)
    except (OSError, StoreError, ValueError) as error:
        cause = "its order is damaged" if isinstance(error, ValueError) else error
        return {FAILED: f"An erasure is unfinished ({cause}). Run `signet forget --erase` again."}
    return {}


def _carry_out(workspace: Workspace, order: Order) -> ErasureOutcome:
    erasers = order.erasers()
    _remove_caches_and_drafts(workspace)
    others = erase_from(workspace.database, erasers) if workspace.database.exists() else []
    files, histories = _survey(workspace)
    backups = [path for path in files if _is_backup(workspace, path)]
    faults = [_erase_backup(path, erasers) for path in backups]
    rewritten = faults.count(None)
    for path in files:
        if path not in backups and path.exists():  # A backup's log has gone by now.
            faults.append(_erase_file(workspace, path, erasers))
    return ErasureOutcome(
        ids=[each for eraser in erasers for each in eraser.ids],
        confined=[each for part in order.confined.values() for each in part.ids],
        other_rows=len(others),
        other_ids=others,
        backups=rewritten,
        left=[*filter(None, faults), *(f"{path}: a git history" for path in histories)],
    )


def _remove_caches_and_drafts(workspace: Workspace) -> None:
    drafts = [*workspace.memory.rglob(".*.tmp*"), *workspace.root.glob(f".{MEMORY_FILE}.*.tmp")]
    for path in [*drafts, *workspace.index.glob("*")]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _survey(workspace: Workspace) -> tuple[list[Path], list[Path]]:
    """The workspace's files but for the store and the vault, and its git histories."""
    own = (workspace.database, order_file(workspace), outcome_file(workspace))
    skipped = {path.resolve() for path in own}
    files: dict[Path, Path] = {}
    histories: dict[Path, None] = {}
    # A walk follows no link, and Signet's own folders may be links.
    for top in (workspace.memory, workspace.backups, workspace.run, workspace.root):
        for parent, folders, names in os.walk(top):
            repositories = [name for name in folders if name.endswith(".git")]
            histories |= dict.fromkeys(Path(parent, name) for name in repositories)
            folders[:] = sorted(set(folders) - {*repositories, workspace.secrets.name})
            for path in (Path(parent, name) for name in sorted(names)):
                if os.path.isfile(path) and path.resolve() not in skipped:  # noqa: PTH113
                    files.setdefault(path.resolve(), path)
    return list(files.values()), list(histories)


def _is_backup(workspace: Workspace, path: Path) -> bool:
    if path.is_relative_to(workspace.memory):
        return path.suffix == ".duckdb" or is_store(path)
    return not path.is_symlink() and is_store(path)  # A link may lead to another workspace.


def _erase_backup(path: Path, erasers: Sequence[Eraser]) -> str | None:
    try:
        erase_from(path, erasers)
    except (OSError, StoreError):
        return f"{path}: this backup cannot be rewritten, so delete it"
    return None


def _erase_file(workspace: Workspace, path: Path, erasers: Sequence[Eraser]) -> str | None:
    """Clean a file that Signet wrote. Returns why the wording stays, if it does or may."""
    try:
        kind, compression = mimetypes.guess_type(path)
        if compression or kind in _ARCHIVES:
            return f"{path}: it is an archive and could not be checked"
        if not _is_ours(workspace, path) and path.stat().st_size > LARGEST_FILE_CHECKED:
            return f"{path}: it is too large to be checked"
        if not _is_ours(workspace, path):
            holds = _holds_wording(path.read_bytes(), erasers)
            return f"{path}: it holds the wording, so edit or delete it" if holds else None
        return _erase_our_file(workspace, path, erasers)
    except UnicodeError:
        return f"{path}: it is not text and could not be checked"
    except FileNotFoundError:
        return None  # A hook's file can go at any moment.
    except OSError as error:
        return f"{path}: {error.strerror}"


def _erase_our_file(workspace: Workspace, path: Path, erasers: Sequence[Eraser]) -> str | None:
    text = original = path.read_bytes().decode()
    stays = False
    for eraser in erasers:
        if path.name == MEMORY_FILE:
            text = _without_touched_entries(text, eraser)
        erased = eraser.in_file(text)
        own = eraser.agent and workspace.identity_file(eraser.agent, MEMORY_FILE)
        if eraser.agent is None or path == own or path.is_relative_to(workspace.run):
            text = erased
        stays |= erased != text
    if text != original:
        publish(path.resolve(), text.encode())
    return f"{path}: it holds other agents' text too, so a person must erase it" if stays else None


def _is_ours(workspace: Workspace, path: Path) -> bool:
    is_generated = path.name == MEMORY_FILE and (
        path.parent == workspace.root or path.parent.parent == workspace.root / "agents"
    )
    return is_generated or any(map(path.is_relative_to, (workspace.memory, workspace.run)))


def _holds_wording(content: bytes, erasers: Sequence[Eraser]) -> bool:
    try:
        text = decode(content)
    except SyncError:
        text = content.decode(errors="replace")
    return any(eraser.in_file(text) != text for eraser in erasers)


def _without_touched_entries(text: str, eraser: Eraser) -> str:
    """A blanked entry would pass for a person's correction. A missing one is written again."""
    lines = text.splitlines(keepends=True)
    return "".join(
        line for line in lines if not (_ENTRY.match(line) and eraser.in_derived(line) != line)
    )
