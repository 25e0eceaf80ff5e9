"""MEMORY.md: written from an agent's global memory, and read back when a person edits it.

Anyone can read the file, so it holds nothing private and nothing of a project's.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from signet_mcp.core.intake import scratch_draft
from signet_mcp.core.operation import Call, Caller, Operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.tombstones import find_in_text
from signet_mcp.core.vault_values import vault_values
from signet_mcp.core.visibility import agent_viewer, deliverable_text, visible_rows
from signet_mcp.errors import SignetError
from signet_mcp.features.context import memory_text
from signet_mcp.features.context.blocks import keep_copy
from signet_mcp.features.context.compose import Context, ContextParts, Recipient, compose
from signet_mcp.features.context.identity import as_text
from signet_mcp.features.context.memory_text import generated_lines, is_signets, notes_in
from signet_mcp.features.context.sections.claims import is_reworded
from signet_mcp.features.context.sections.memories import PINNED_LENGTH, USUAL_LENGTH
from signet_mcp.features.context.sections.order import IN_MEMORY_FILE
from signet_mcp.features.memory.modify import modify_memory
from signet_mcp.features.memory.save import store_memory
from signet_mcp.personal_files import is_ignored
from signet_mcp.safety.credentials import scrub
from signet_mcp.safety.framing import defused
from signet_mcp.safety.spans import blank
from signet_mcp.schema import parse_request
from signet_mcp.templates import render
from signet_mcp.text import counted, one_line
from signet_mcp.workspace import MEMORY_FILE, agent_name
from signet_store.records import Evidence
from signet_store.store import Store
from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile

Edit = tuple[Operation[Any, Any], dict[str, Any]]


def take_in(
    runtime: Runtime, context_parts: ContextParts, agent: str, text: str, deadline: float | None
) -> tuple[int, list[str]]:
    """Returns how many lines were taken, and why any were not. Doing it twice adds nothing.

    With a deadline, someone is waiting. Without one, it makes way for requests.
    """
    # Signet's own file is edited by its person. A foreign one was kept by some other agent.
    by_hand = is_signets(text)
    call = Call(runtime, Caller(agent, str(runtime.workspace.root), person=by_hand))
    with runtime.store.lock:
        edits = [*(_corrections(call, context_parts, text) if by_hand else ()), *_additions(text)]
    taken, refusals = 0, []
    for operation, arguments in edits:
        if deadline is None:
            runtime.activity.wait_until_quiet()
        elif time.monotonic() > deadline:
            break
        runtime.require_unfrozen()
        try:
            with runtime.store.transaction():
                request = parse_request(operation.request, arguments)
                operation.run(call, request, context_parts.engine.keywords)
            taken += 1
        except SignetError as error:
            refusals.append(str(error))
    return taken, refusals


def _additions(text: str) -> Iterator[Edit]:
    own = {render(f"context/{each.name}").lstrip("# ") for each in IN_MEMORY_FILE if each.headed}
    for note in notes_in(text):
        # Anyone else's heading says what its lines are about.
        subject = f"{note.heading}: " if note.heading and note.heading not in own else ""
        yield store_memory, {"content": subject + note.text, "scope": "global"}


def _corrections(call: Call, context_parts: ContextParts, text: str) -> Iterator[Edit]:
    """A line whose row is no longer current comes from an editor's old copy, and is let go."""
    store = call.store
    current = visible_rows(store.catalog, agent_viewer(store, call.caller.agent, []))
    for evidence_id, line in generated_lines(text).items():
        if line and is_reworded(call, context_parts.knowledge, evidence_id, line):
            yield store_memory, {"content": line, "scope": "global"}
        row = store.evidence.find(evidence_id)
        if not (line and row and current[row.number]):
            continue
        whole = deliverable_text(store, row)
        as_written = [defused(one_line(whole, length)) for length in (USUAL_LENGTH, PINNED_LENGTH)]
        if whole != row.content or line in as_written:
            continue
        if as_written[row.pinned].endswith("…"):  # Replacing it would lose what was not shown.
            yield store_memory, {"content": line, "scope": "global"}
        else:
            yield modify_memory, {"id": row.id, "content": line, "reason": "edited in MEMORY.md"}


MOST_IMPORTED_BYTES = 1024 * 1024


def global_memory(
    runtime: Runtime, context_parts: ContextParts, agent: str, *, vouched: bool = False
) -> Context:
    """Hold the store's lock."""
    call = Call(runtime, Caller(agent, str(runtime.workspace.root)))
    cap = runtime.settings.identity.budgets.memory
    return compose(
        IN_MEMORY_FILE, Recipient(call, context_parts, cap, public=True, vouched=vouched)
    )


class MemoryFile:
    def __init__(self, runtime: Runtime, context_parts: ContextParts, agent: str) -> None:
        self._context_parts = context_parts
        self._runtime = runtime
        self._journal = context_parts.blocks.journal
        self._agent = agent
        self._path = runtime.workspace.identity_file(agent_name(agent), MEMORY_FILE)

    def refresh(self) -> None:
        """Take in whatever someone else wrote, then write the file again."""
        if is_ignored(self._runtime.workspace, self._path):
            return
        found = textfile.read(self._path)
        text = as_text(found or b"")
        if found and text.strip():
            if not memory_text.is_untouched(text):
                self._take_in(text)
            if self._is_foreign(text):
                self._back_up(found)
        with self._runtime.store.lock:
            context = global_memory(self._runtime, self._context_parts, self._agent)
            if context.parts or text.strip():
                self._replace(found, memory_text.generate(context.bodies(), context.notes()))

    def take_in_by(self, deadline: float) -> None:
        """For a session that is starting. `refresh` does the rest, and reports any fault."""
        with suppress(SignetError, SyncError):
            text = as_text(textfile.read(self._path) or b"")
            is_edited = text.strip() and not memory_text.is_untouched(text)
            if is_edited and not is_ignored(self._runtime.workspace, self._path):
                self._take_in(text, deadline)

    def strike(self) -> None:
        """Remove at once what may no longer be shown. Hand edits stay, for `refresh` to take."""
        found = textfile.read(self._path)
        text = as_text(found or b"")
        if not memory_text.is_signets(text):
            return
        context = global_memory(self._runtime, self._context_parts, self._agent)
        if memory_text.is_untouched(text) and not self._is_foreign(text):
            self._replace(found, memory_text.generate(context.bodies(), context.notes()))
        else:
            shown = {item.ref.id for _, items in context.parts for item in items}
            self._replace(found, memory_text.keeping_only(text, shown))

    def _is_foreign(self, text: str) -> bool:
        """One from another store counts too: it may be all that is left of that store."""
        ids = [each for each in memory_text.generated_lines(text) if each.startswith("m_")]
        known = self._runtime.store.evidence.numbers_of(ids)
        return len(known) < len(ids) or not memory_text.is_signets(text)

    def _take_in(self, text: str, deadline: float | None = None) -> None:
        if "\0" in text or len(text) > MOST_IMPORTED_BYTES:
            raise SignetError(
                f"{self._path} is not text, or is over 1 MB, so it was left as it is. "
                "Move it away, or name it in .sigignore."
            )
        self._runtime.require_unfrozen()
        taken, refusals = take_in(self._runtime, self._context_parts, self._agent, text, deadline)
        if taken:
            self._journal.note(f"Remembered {counted(taken, 'line')} from {self._path}")
        for refusal in dict.fromkeys(refusals):
            self._journal.note(f"A line of {self._path} was not remembered: {refusal}")

    def _back_up(self, content: bytes) -> None:
        """Byte for byte, unless it holds what intake removes or refuses."""
        runtime, text = self._runtime, as_text(content)
        kept = scrub(text, vault_values(runtime).values).text
        with runtime.store.lock:
            scope = scratch_draft(self._agent, None, kept)
            lines = [_without_forgotten(runtime.store, scope, line) for line in kept.split("\n")]
            kept = _without_forgotten(runtime.store, scope, "\n".join(lines))
        if kept != text:
            content = f"{kept}\n".encode()
        copy = keep_copy(self._runtime.workspace.backups, f"MEMORY-{self._agent}", content)
        self._journal.note(f"Signet did not write {self._path}, so a copy is kept in {copy}")

    def _replace(self, found: bytes | None, text: str) -> None:
        """Unless it was saved again meanwhile, which the watcher will report."""
        if text.encode() == found or textfile.read(self._path) != found:
            return
        if _leads_to_foreign_file(self._path, found):
            self._path.unlink()
            found = None
        if self._runtime.workspace.memory.is_dir():  # A deleted workspace stays deleted.
            textfile.replace(self._path, found, text.encode())


def _without_forgotten(store: Store, scope: Evidence, text: str) -> str:
    return blank(text, [(found.start, found.stop) for found in find_in_text(store, scope, text)])


def _leads_to_foreign_file(path: Path, content: bytes | None) -> bool:
    """The link is the workspace's, but its target may be another program's memory."""
    if not content or memory_text.is_signets(as_text(content)):
        return False
    return path.is_symlink() or path.stat().st_nlink > 1
