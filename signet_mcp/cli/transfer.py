"""Commands that move memory in and out."""

import os
from pathlib import Path

import click

from signet_mcp.cli import common
from signet_mcp.cli.common import CliClient, pass_client, progress
from signet_mcp.errors import SignetError
from signet_mcp.workspace import DEFAULT_AGENT

LONG_DEADLINE_SECONDS = 3600


@click.command()
@click.option("--output", "-o", type=common.PATH, metavar="FILE", help="Default: standard output.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "markdown"]),
    help="Default: markdown for a .md file, else jsonl.",
)
@pass_client
def export(client: CliClient, output: Path | None, form: str | None) -> None:
    """Write everything as a log that `import memories` reads, or the memories as Markdown.

    \b
    signet export --output memory.jsonl
    signet export --format markdown | less
    """
    from signet_mcp.features.transfer import export_client

    as_markdown = form == "markdown" if form else output is not None and output.suffix == ".md"
    with progress() as show:
        answer = export_client.export(
            client.leader, output, as_markdown, show if output else _unshown
        )
    if output:
        client.show(*answer)
    elif not answer.result["whole"]:
        client.say(export_client.PARTIAL)


def _unshown(line: str) -> None:
    """Progress would be drawn over the export itself."""


@click.command()
@click.option(
    "--output",
    "-o",
    type=common.PATH_TEXT,
    metavar="FILE",
    help="Default: memory/backups/ in the workspace.",
)
@pass_client
def backup(client: CliClient, output: str | None) -> None:
    """Take a consistent copy of the store while it runs.

    \b
    signet backup --output ~/signet.duckdb
    """
    client.run("backup", output=output, token=os.urandom(12).hex(), timeout=LONG_DEADLINE_SECONDS)


@click.command()
@click.argument("file", type=common.PATH, required=False)
@click.option("--list", "only_list", is_flag=True, help="List the workspace's backups.")
@click.option("--yes", "-y", is_flag=True, help="With no FILE, take the newest without asking.")
@pass_client
def restore(client: CliClient, file: Path | None, only_list: bool, yes: bool) -> None:
    """Check a backup and put it back. What it replaces is kept; privacy decisions stay too.

    \b
    signet restore --list
    signet restore ~/signet.duckdb
    """
    from signet_mcp.features.transfer import restore as restoring

    if only_list:
        paths = [str(path) for path in restoring.list_backups(client.workspace)]
        client.show(
            {"backups": paths}, "\n".join(paths) or "No backups. `signet backup` takes one."
        )
        return
    if not (client.is_person or client.leader.agent == DEFAULT_AGENT):
        raise SignetError(
            f"A restore changes every agent's memory, so the agent {client.leader.agent} cannot "
            "run one. Ask the user to run this command at a terminal."
        )
    chosen = restoring.choose_backup(client.workspace, file)
    if not (file or yes):
        if not client.can_ask:
            raise SignetError(f"Name a backup, or pass --yes to restore the newest: {chosen}")
        click.confirm(f"Restore {chosen}?", abort=True)
    client.show(*restoring.restore(client.leader, chosen))


@click.command()
@click.argument("words", nargs=-1, metavar="[init URL]")
@pass_client
def sync(client: CliClient, words: tuple[str, ...]) -> None:
    """Sync memory and identity files with your other machines, through a git remote of yours.

    After `init`, a running leader also syncs by itself.

    \b
    signet sync init git@example.com:me/memory.git
    signet sync
    """
    if words and (words[0] != "init" or len(words) != 2):
        raise click.UsageError("Give nothing, or `init URL`.")
    remote, ssh_agent = words[1] if words else None, os.environ.get("SSH_AUTH_SOCK") or None
    client.run("sync", remote=remote, ssh_agent=ssh_agent, timeout=LONG_DEADLINE_SECONDS)


COMMANDS = [export, backup, restore, sync]
