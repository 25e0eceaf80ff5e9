"""Planning to connect or disconnect a harness, and checking a connection.

Before a config file changes, its bytes are copied beside it: it may hold credentials, which should
not travel. A receipt in the harness's folder says what was written and which folders were made.
"""

import hashlib
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile
from signet_sync.harnesses.block import read_block, with_block
from signet_sync.harnesses.descriptor import Config, Trust
from signet_sync.harnesses.editors.document import Document
from signet_sync.harnesses.entries import Entries, key_path
from signet_sync.harnesses.installation import Installation, Launch, Templates
from signet_sync.harnesses.receipt import Receipt, receipt_path
from signet_sync.harnesses.routes import possible_instruction_files
from signet_sync.harnesses.textfile import Change, Plan

PLUGIN_MARK = b"Written by `signet connect`"


class Connection:
    def __init__(self, installation: Installation, launch: Launch) -> None:
        self.installation = installation
        self.templates = Templates(installation, launch)
        self._workspace = launch.workspace
        self._receipt_path = receipt_path(installation)

    def plan_connect(self, block: Change | None = None) -> Plan:
        """Everything that the harness lacks. `block` is the change to its instruction file."""
        plan, receipt = Plan(), self._receipt()
        if receipt.harness != self.installation.name:
            raise SyncError(
                f"{self.installation.folder} is connected as {receipt.harness}. "
                f"Give {self.installation.name} a folder of its own, then try again."
            )
        for config in self.installation.harness.configs:
            self._add_entries(plan, receipt, config)
        for path, sources in self._plugins():
            if not _is_ours(path):
                raise SyncError(f"{path} was not written by Signet. Move it, then try again.")
            plan.write(path, self.templates.plugin(sources))
        if block and block.before != block.after:
            if read_block(block.path) is None:
                plan.write(backup_of(block.path), block.before, bookkeeping=True)
            plan.add(block)
        receipt.workspace = self._workspace
        receipt.folders = sorted({*receipt.folders, *plan.new_folders()})
        plan.write(self._receipt_path, receipt.model_dump_json(indent=2).encode(), bookkeeping=True)
        plan.changes.sort(key=lambda change: not change.bookkeeping)
        return plan

    def plan_disconnect(self, keep: frozenset[Path] = frozenset()) -> Plan:
        """Undo `plan_connect`, but for the blocks in the files to `keep`, which others read too."""
        receipt = self._receipt()
        if receipt.harness != self.installation.name:
            return Plan()
        plan = Plan(folders_to_remove=receipt.folders)
        for config in self.installation.harness.configs:
            for path in self.installation.every_path(config.path):
                content = textfile.read(path)
                plan.add(
                    Change(path, content, self._without_entries(receipt, config, path, content))
                )
                plan.write(backup_of(path), None, bookkeeping=True)
        for path, _ in self._plugins():
            if _is_ours(path):
                plan.write(path, None)
        for path in possible_instruction_files(self.installation):
            if path.resolve() not in keep:
                _remove_block(plan, path)
            plan.write(backup_of(path), None, bookkeeping=True)
        plan.write(self._receipt_path, None, bookkeeping=True)
        plan.changes.sort(key=lambda change: change.bookkeeping)
        return plan

    def _add_entries(self, plan: Plan, receipt: Receipt, config: Config) -> None:
        path = self.installation.path(*config.path)
        content = textfile.read(path)
        document = Document(path, config.format, content)
        Entries(config, self.templates).add(document)
        if document.content == content:
            return
        again = path in receipt.written
        original = self._without_entries(receipt, config, path, content) if again else content
        plan.write(backup_of(path), original, bookkeeping=True)
        plan.add(Change(path, content, document.content))
        receipt.written[path] = _digest(document.content)

    def _without_entries(
        self, receipt: Receipt, config: Config, path: Path, content: bytes | None
    ) -> bytes | None:
        if content is None or b"signet" not in content:
            return content
        backup = textfile.read(backup_of(path))
        if backup is not None and receipt.written.get(path) == _digest(content):
            return backup
        document = Document(path, config.format, content)
        Entries(config, self.templates).remove(document, Document(path, config.format, backup))
        created = backup is None and path in receipt.written
        is_bare = not document.content.strip(b"{} \r\n") or (
            config.initial and document.get(()) == config.initial
        )
        return None if created and is_bare else document.content

    def _plugins(self) -> Iterator[tuple[Path, tuple[str, ...]]]:
        for template, sources in self.installation.harness.files.items():
            yield self.installation.path(template), sources

    def _receipt(self) -> Receipt:
        try:
            return Receipt.model_validate_json(textfile.read(self._receipt_path) or b"")
        except ValidationError:
            return Receipt(harness=self.installation.name)  # Entries are recognisable without one.


def backup_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.signet-backup")


def _is_ours(plugin: Path) -> bool:
    content = textfile.read(plugin)
    return content is None or PLUGIN_MARK in content


def _remove_block(plan: Plan, path: Path) -> None:
    content = textfile.read(path)
    if content is None or b"<!-- signet:" not in content:
        return
    block = read_block(path)
    if block and block.edited:
        aside = path.with_name(f"{path.name}.edited-{_digest(block.text.encode())[:8]}")
        plan.write(aside, f"{block.text}\n".encode())
    plan.add(Change(path, content, with_block(content, "", path)))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Check:
    """A link of the chain holds if it needs no `fix`."""

    link: str
    finding: str
    fix: str = ""

    @classmethod
    def failed(cls, link: str, error: Exception | str) -> "Check":
        """From a message that gives a cause, and then the next step."""
        cause, _, step = str(error).rpartition(". ")
        return cls(link, f"{cause}." if cause else "Not working.", step)


def check_harness(connection: Connection) -> Iterator[Check]:
    yield _command(connection)
    try:
        yield _entries(connection)
        for config in connection.installation.harness.configs:
            path = connection.installation.path(*config.path)
            document = Document(path, config.format, textfile.read(path))
            yield from _blockers(config, document)
            if config.trust:
                yield from _trust(connection, config, config.trust, document)
    except SyncError as error:
        yield Check.failed("config", error)


def _command(connection: Connection) -> Check:
    harness = connection.installation.harness
    # An editor's extension may bring its own copy, so a missing command is no failure.
    found = shutil.which(harness.command)
    return Check("program", found or f"`{harness.command}` is not on this shell's PATH.")


def _entries(connection: Connection) -> Check:
    behind = ", ".join(str(change.path) for change in connection.plan_connect().visible())
    if not behind:
        return Check("config", f"Up to date in {connection.installation.folder}.")
    fix = f"Run `signet connect {connection.installation.name}`."
    return Check("config", f"Signet's entries are missing or out of date in {behind}.", fix)


def _blockers(config: Config, document: Document) -> Iterator[Check]:
    for key, value in config.blockers.items():
        if document.get(key_path(key)) is value:
            finding = f"{key} is {str(value).lower()} in {document.path}."
            yield Check("switch", finding, "Remove that setting.")


def _trust(
    connection: Connection, config: Config, trust: Trust, hooks: Document
) -> Iterator[Check]:
    path = connection.installation.path(trust.path)
    record = Document(path, trust.format, textfile.read(path))

    def is_trusted(event: str, indexes: list[int]) -> bool:
        names = {"event": _snake_case(event), "position": ":".join(map(str, indexes))}
        files = (hooks.path, hooks.path.resolve(), hooks.path.parent.resolve() / hooks.path.name)
        keys = (tuple(part.format(file=file, **names) for part in trust.key) for file in files)
        return any(map(record.get, keys))

    ours = dict(Entries(config, connection.templates).hook_positions(hooks))
    if untrusted := [event for event, indexes in ours.items() if not is_trusted(event, indexes)]:
        yield Check("hook trust", f"Not yet trusted: {', '.join(untrusted)}.", trust.fix)
    elif ours:
        yield Check("hook trust", "Every hook has been approved.")


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
