"""`signet import`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from signet_mcp.cli import common
from signet_mcp.cli.common import CliClient, pass_client, progress
from signet_mcp.cli.memory import project_option
from signet_mcp.errors import SignetError
from signet_sync.paths import expanded

if TYPE_CHECKING:
    from signet_mcp.features.capture.client import Source, TranscriptTally


dry_run_option = click.option("--dry-run", is_flag=True, help="Report, and write nothing.")


@click.group("import")
def importing() -> None:
    """Bring in conversations and memories from elsewhere.

    \b
    signet import history
    signet import memories notes.csv
    """


@importing.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=common.PATH)
@click.option(
    "--harness",
    shell_complete=common.harnesses,
    help="The harness that wrote them. Default: detected.",
)
@click.option("--project", help="A name or folder. Default: the recorded folder's, else the cwd's.")
@pass_client
def transcripts(
    client: CliClient, paths: list[Path], harness: str | None, project: str | None
) -> None:
    """Import transcript files or folders: a harness's own, a chat export or the neutral format.

    Importing again adds only what is new, so an interrupted import can simply be repeated.

    \b
    signet import transcripts chats.jsonl
    signet import transcripts ~/backup/.codex/sessions --harness codex
    """
    from signet_mcp.features.capture.client import sources_at
    from signet_sync.sources.discord.export_files import is_export

    if exports := [path for path in paths if is_export(expanded(path))]:
        if len(exports) < len(paths):
            raise SignetError(
                f"{exports[0]} is from Discord. Import it by itself, with `signet import discord`."
            )
        _import_discord(client, exports, False, project)
        return
    tally = run_import(client, sources_at(paths, harness), project=project, from_history=False)
    tally.require_something()
    client.show(tally.result(), tally.text())


@importing.command()
@click.option(
    "--harness",
    "names",
    multiple=True,
    shell_complete=common.harnesses,
    help="Only this one. Default: all found.",
)
@pass_client
def history(client: CliClient, names: tuple[str, ...]) -> None:
    """Import the past sessions of the harnesses on this machine.

    \b
    signet import history
    signet import history --harness claude-code
    """
    from signet_mcp.features.capture.client import history_sources
    from signet_mcp.features.capture.connections import installations

    tally = run_import(client, history_sources(installations(client.workspace, names)))
    client.show(tally.result(), tally.text())


@importing.command()
@click.argument("file", type=common.PATH)
@click.option("--global", "is_global", is_flag=True, help="For every project, unless a row says.")
@project_option
@click.option("--day-first/--month-first", default=None, help="How to read a date like 03/04/2026.")
@dry_run_option
@pass_client
def memories(
    client: CliClient,
    file: Path,
    is_global: bool,
    project: str | None,
    day_first: bool | None,
    dry_run: bool,
) -> None:
    """Import JSON, JSON Lines, CSV, Markdown, a folder of Markdown, or what `export` wrote.

    The exports of mem0, OpenMemory, claude-mem and engram are JSON files that it knows.
    Importing again adds only what is new.

    \b
    signet import memories notes.csv --dry-run
    signet import memories ~/.claude/CLAUDE.md --global
    """
    from signet_mcp.features.transfer.import_client import import_file

    defaults = {"scope": "global" if is_global else None, "project": project}
    with progress() as show:
        answer = import_file(client.leader, file, defaults, day_first, dry_run, show)
    client.show(*answer)


@importing.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=common.PATH)
@click.option("--global", "is_global", is_flag=True, help="Search it from every project.")
@project_option
@pass_client
def discord(client: CliClient, paths: list[Path], is_global: bool, project: str | None) -> None:
    """Import Discord's data package, or DiscordChatExporter's JSON or CSV files, with no bot.

    Each path becomes a source, so `signet source remove PATH` undoes it.

    \b
    signet import discord ~/Downloads/package.zip --global
    signet import discord exports/
    """
    _import_discord(client, paths, is_global, project)


def _import_discord(
    client: CliClient, paths: list[Path], is_global: bool, project: str | None
) -> None:
    from signet_mcp.features.sources.client import sync_sources

    scope = "global" if is_global else None
    added = [
        client.call("source_add", path=f"discord-export:{path}", scope=scope, project=project)
        for path in paths
    ]
    with progress() as show:
        answer = sync_sources(client.leader, [a.result["sources"][0]["id"] for a in added], show)
    client.show(*answer)


@importing.command("signet")
@click.argument("folder", type=common.PATH, metavar="DIR")
@dry_run_option
@pass_client
def original(client: CliClient, folder: Path, dry_run: bool) -> None:
    """Import the memories of the original TypeScript Signet. Its files are only read.

    \b
    signet import signet ~/.agents
    """
    from signet_mcp.features.transfer.import_client import require_something, send_all
    from signet_mcp.features.transfer.legacy import original_records

    with progress() as show:
        answer = send_all(client.leader, "log_import", original_records(folder), dry_run, show)
    client.show(*require_something(answer, folder))


def run_import(
    client: CliClient,
    sources: "list[Source]",
    *,
    project: str | None = None,
    from_history: bool = True,
) -> "TranscriptTally":
    from signet_mcp.features.capture.client import import_sources

    with progress() as show:

        def report(share: float, tally: "TranscriptTally") -> None:
            show(f"Importing: {share:.0%}, {tally.counts['turns']:,} new turns")

        return import_sources(
            client.leader, sources, on_progress=report, project=project, from_history=from_history
        )


COMMANDS = [importing]
