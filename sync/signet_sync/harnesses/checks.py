"""What `signet doctor` asks of a connected harness."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile
from signet_sync.harnesses.connection import Connection
from signet_sync.harnesses.descriptor import Config, Trust
from signet_sync.harnesses.editors.document import Document
from signet_sync.harnesses.entries import Entries, key_path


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
