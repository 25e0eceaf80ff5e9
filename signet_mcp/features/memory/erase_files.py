"""Carrying out an order. The caller holds the store's lock, and has not opened the store."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from signet_mcp.erasure.eraser import Eraser
from signet_mcp.erasure.order import ErasureOutcome, Order, order_file, outcome_file, read_order
from signet_mcp.workspace import IDENTITY_FILES, MEMORY_FILE, Workspace
from signet_store.erasing import erase_from
from signet_store.errors import StoreError
from signet_store.files import flush, publish

FAILED = "erasure_failed"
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
    eraser = Eraser(order)
    _remove_caches_and_drafts(workspace)
    other_rows = erase_from(workspace.database, eraser) if workspace.database.exists() else 0
    backups = {*workspace.memory.rglob("*.duckdb"), *workspace.backups.rglob("*.duckdb")}
    faults = [_erase_backup(path, eraser) for path in sorted(backups - {workspace.database})]
    rewritten = faults.count(None)
    faults += [_erase_file(path, eraser) for path in _our_files(workspace)]
    left = [*filter(None, faults), *_not_ours_to_change(workspace, eraser)]
    return ErasureOutcome(ids=order.ids, other_rows=other_rows, backups=rewritten, left=left)


def _remove_caches_and_drafts(workspace: Workspace) -> None:
    drafts = [*workspace.memory.rglob(".*.tmp*"), *workspace.root.glob(f".{MEMORY_FILE}.*.tmp")]
    for path in [*drafts, *workspace.index.glob("*")]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _erase_backup(path: Path, eraser: Eraser) -> str | None:
    try:
        erase_from(path, eraser)
    except (OSError, StoreError):
        return f"{path}: this backup cannot be rewritten, so delete it"
    return None


def _erase_file(path: Path, eraser: Eraser) -> str | None:
    try:
        text = path.read_bytes().decode()
        kept = _without_touched_entries(text, eraser) if path.name == MEMORY_FILE else text
        if (erased := eraser.in_file(kept)) != text:
            publish(path.resolve(), erased.encode())
    except UnicodeError:
        return f"{path}: it is not text and could not be checked"
    except FileNotFoundError:
        pass  # A hook's file can go at any moment.
    except OSError as error:
        return f"{path}: {error.strerror}"
    return None


def _without_touched_entries(text: str, eraser: Eraser) -> str:
    """A blanked entry would pass for a person's correction. A missing one is written again."""
    lines = text.splitlines(keepends=True)
    return "".join(
        line for line in lines if not (_ENTRY.match(line) and eraser.in_derived(line) != line)
    )


def _our_files(workspace: Workspace) -> Iterator[Path]:
    generated = [workspace.root / MEMORY_FILE, *workspace.root.glob(f"agents/*/{MEMORY_FILE}")]
    for path in [*generated, *workspace.memory.rglob("*"), *workspace.run.rglob("*")]:
        is_database = path.name.endswith((".duckdb", ".duckdb.wal"))
        is_history = ".git/" in f"{path.parent}/".removeprefix(str(workspace.root))
        if path.is_file() and not (is_database or is_history or path == order_file(workspace)):
            yield path


def _not_ours_to_change(workspace: Workspace, eraser: Eraser) -> Iterator[str]:
    yield from (f"{path}: a git history" for path in workspace.memory.glob("*.git"))
    names = [name for name in (*IDENTITY_FILES, "DREAMING.md") if name != MEMORY_FILE]
    for folder in (workspace.root, *workspace.root.glob("agents/*")):
        for path in filter(Path.is_file, (folder / name for name in names)):
            if eraser.in_evidence(text := path.read_text("utf-8", "replace")) != text:
                yield f"{path}: you wrote it, so edit it yourself"
