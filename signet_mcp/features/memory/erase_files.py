"""Carrying out an erasure order, with the store's lock held and the store not yet open."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from signet_mcp.features.knowledge.exchange import erase_from_log
from signet_mcp.safety.fingerprints import (
    MIN_WORDS,
    Fingerprint,
    Tombstones,
    anchors,
    fingerprint,
    fragments,
)
from signet_mcp.safety.spans import blank
from signet_mcp.workspace import IDENTITY_FILES, MEMORY_FILE, Workspace
from signet_store.erasing import erase_from
from signet_store.errors import StoreError
from signet_store.files import flush, publish
from signet_store.knowledge_log import KnowledgeLog


class Order(BaseModel, defer_build=True):
    ids: list[str] = Field(default_factory=list)
    texts: list[str] = Field(default_factory=list)
    # With its salt: the wording of a row whose text the retention sweep had already taken.
    fingerprints: list[tuple[str, Fingerprint]] = Field(default_factory=list)


class ErasureOutcome(BaseModel, defer_build=True):
    ids: list[str]
    other_rows: int
    backups: int
    # Files in the workspace that hold the wording or may, each with the reason that it still does.
    left: list[str]


def order_file(workspace: Workspace) -> Path:
    return workspace.memory / "erasure-order.json"


def outcome_file(workspace: Workspace) -> Path:
    return workspace.memory / "erasure-outcome.json"


def read_order(workspace: Workspace) -> Order | None:
    path = order_file(workspace)
    return Order.model_validate_json(path.read_bytes()) if path.exists() else None


def write_order(workspace: Workspace, order: Order) -> None:
    publish(order_file(workspace), order.model_dump_json().encode())


EXCERPT_WORDS = 8
# Wording of under five words is sought inside other texts only if it is this long.
DISTINCTIVE_CHARACTERS = 12
_SALT = ""  # These fingerprints never leave the process.


class Eraser:
    def __init__(self, order: Order) -> None:
        self.ids = order.ids
        self.anchor_sets = [[]] if order.fingerprints else [anchors(text) for text in order.texts]
        marks = {text: fingerprint(text, _SALT) for text in order.texts}
        self._wordings = [Tombstones(marks.values(), _SALT)]
        self._wordings += [Tombstones([mark], salt) for salt, mark in order.fingerprints]
        self._excerpts = Tombstones(
            {mark for text in order.texts for mark in fragments(text, _SALT, EXCERPT_WORDS)}, _SALT
        )
        self._phrases = [
            _phrase(text)
            for text, mark in marks.items()
            if mark.words < MIN_WORDS and len(text) >= DISTINCTIVE_CHARACTERS
        ]

    def in_evidence(self, text: str) -> str:
        """What others said loses the whole wording only: a shared phrase is theirs too."""
        whole = [(start, stop) for each in self._wordings for _, start, stop in each.find(text)]
        return blank(text, [*whole, *self._short_wordings(text)])

    def in_derived(self, text: str) -> str:
        """Quotes, reasons and generated files also lose excerpts, even inside JSON strings."""
        if text.lstrip().startswith(("{", "[", '"')):
            try:
                value = json.loads(text)
            except (ValueError, RecursionError):
                pass
            else:
                erased = self._in_json(value)
                return text if erased == value else json.dumps(erased, ensure_ascii=False)
        return self._in_prose(text)

    def in_knowledge(self, log: KnowledgeLog) -> None:
        erase_from_log(log, self.in_derived)

    def in_file(self, text: str) -> str:
        by_line = "\n".join(map(self.in_derived, text.split("\n")))
        return self.in_derived(by_line)

    def _in_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._in_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._in_json(item) for item in value]
        return self.in_derived(value) if isinstance(value, str) else value

    def _in_prose(self, text: str) -> str:
        # A path or an id is a key that something depends on, not an excerpt.
        is_prose = " " in text or not text.isascii()
        finders = [*self._wordings, self._excerpts] if is_prose else self._wordings
        spans = [
            (start, stop)
            for finder in finders
            for mark, start, stop in finder.find(text)
            if mark.words >= MIN_WORDS
        ]
        return blank(text, [*spans, *self._short_wordings(text)])

    def _short_wordings(self, text: str) -> Iterator[tuple[int, int]]:
        return (match.span() for phrase in self._phrases for match in phrase.finditer(text))


def _phrase(text: str) -> re.Pattern[str]:
    words = map(re.escape, text.rstrip(".!?。").split() or [text])
    return re.compile(r"(?<![A-Za-z0-9])" + r"\s+".join(words) + r"(?![A-Za-z0-9])", re.IGNORECASE)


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
