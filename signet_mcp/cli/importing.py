"""`signet import`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from signet_mcp.cli.door import Door, pass_door

if TYPE_CHECKING:
    from signet_mcp.capture.bulk import Source, Tally

PROGRESS_SECONDS = 5


@click.group("import")
def importing() -> None:
    """Bring in conversations and memories from elsewhere."""


@importing.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=Path)
@click.option("--harness", help="The harness that wrote them. Default: detected.")
@click.option("--project", help="A name or folder. Default: the recorded folder's, else the cwd's.")
@pass_door
def transcripts(door: Door, paths: list[Path], harness: str | None, project: str | None) -> None:
    """Import transcript files or folders: a harness's own, or the neutral format.

    Importing again adds only what is new, so an interrupted import can simply be repeated.

    \b
    signet import transcripts chats.jsonl
    signet import transcripts ~/backup/.codex/sessions --harness codex
    """
    from signet_mcp.capture.bulk import sources_at

    tally = run_import(door, sources_at(paths, harness), project=project, from_history=False)
    tally.require_something()
    door.show(tally.result(), tally.text())


@importing.command()
@click.option("--harness", "names", multiple=True, help="Only this one. Default: all found.")
@pass_door
def history(door: Door, names: tuple[str, ...]) -> None:
    """Import the past sessions of the harnesses on this machine.

    \b
    signet import history
    signet import history --harness claude-code
    """
    from signet_mcp.capture.bulk import history_sources
    from signet_mcp.capture.connections import installations

    tally = run_import(door, history_sources(installations(door.workspace, names)))
    door.show(tally.result(), tally.text())


def run_import(
    door: Door, sources: "list[Source]", *, project: str | None = None, from_history: bool = True
) -> "Tally":
    from signet_mcp.capture.bulk import import_sources

    progress = _Progress(door)
    options: dict[str, Any] = {"project": project, "from_history": from_history}
    try:
        return import_sources(door.leader, sources, on_progress=progress.show, **options)
    finally:
        progress.clear()


class _Progress:
    """One line that is redrawn at a terminal; elsewhere, a line every few seconds."""

    def __init__(self, door: Door) -> None:
        self._door = door
        self._shown_at = time.monotonic()

    def show(self, share: float, tally: "Tally") -> None:
        line = f"Importing: {share:.0%}, {tally.counts['turns']:,} new turns"
        if sys.stderr.isatty():
            click.echo(f"\r{line}", err=True, nl=False)
        elif time.monotonic() - self._shown_at > PROGRESS_SECONDS:
            self._door.say(line)
            self._shown_at = time.monotonic()

    def clear(self) -> None:
        if sys.stderr.isatty():
            click.echo("\r\x1b[K", err=True, nl=False)


COMMANDS = [importing]
