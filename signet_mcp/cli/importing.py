"""`signet import`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from signet_mcp.cli.door import Door, pass_door
from signet_mcp.cli.progress import progress

if TYPE_CHECKING:
    from signet_mcp.capture.bulk import Source, Tally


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

    with progress() as show:

        def report(share: float, tally: "Tally") -> None:
            show(f"Importing: {share:.0%}, {tally.counts['turns']:,} new turns")

        return import_sources(
            door.leader, sources, on_progress=report, project=project, from_history=from_history
        )


COMMANDS = [importing]
