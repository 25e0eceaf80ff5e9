"""MEMORY.md: an agent's global memory. Anyone can read it, so it has no project's, none private."""

from contextlib import suppress
from pathlib import Path

from signet_mcp.context.composing import Context, compose
from signet_mcp.context.section import Scene
from signet_mcp.context.sections import IN_MEMORY_FILE
from signet_mcp.errors import SignetError
from signet_mcp.operation import Call, Caller
from signet_mcp.personal_files import is_ignored
from signet_mcp.runtime import Runtime
from signet_mcp.sidecar import memory_text
from signet_mcp.sidecar.hand_edits import take_in
from signet_mcp.sidecar.identity import as_text
from signet_mcp.sidecar.journal import Journal, keep_copy
from signet_mcp.text import counted
from signet_mcp.workspace import MEMORY_FILE, agent_name
from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile

MOST_IMPORTED_BYTES = 1024 * 1024


def global_memory(runtime: Runtime, agent: str, *, vouched: bool = False) -> Context:
    """Hold the store's lock."""
    call = Call(runtime, Caller(agent, str(runtime.workspace.root)))
    cap = runtime.settings.identity.budgets.memory
    return compose(IN_MEMORY_FILE, Scene(call, cap, public=True, vouched=vouched))


class MemoryFile:
    def __init__(self, runtime: Runtime, agent: str) -> None:
        self._runtime = runtime
        self._journal = runtime.shared(Journal)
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
            context = global_memory(self._runtime, self._agent)
            if context.parts or text.strip():
                self._replace(found, memory_text.generate(context))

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
        context = global_memory(self._runtime, self._agent)
        if memory_text.is_untouched(text) and not self._is_foreign(text):
            self._replace(found, memory_text.generate(context))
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
        taken, refusals = take_in(self._runtime, self._agent, text, deadline)
        if taken:
            self._journal.note(f"Remembered {counted(taken, 'line')} from {self._path}")
        for refusal in dict.fromkeys(refusals):
            self._journal.note(f"A line of {self._path} was not remembered: {refusal}")

    def _back_up(self, content: bytes) -> None:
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


def _leads_to_foreign_file(path: Path, content: bytes | None) -> bool:
    """The link is the workspace's, but its target may be another program's memory."""
    if not content or memory_text.is_signets(as_text(content)):
        return False
    return path.is_symlink() or path.stat().st_nlink > 1
