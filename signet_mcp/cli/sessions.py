"""The commands that tell what past sessions did."""

import os
from pathlib import Path
from typing import Any

import click

from signet_mcp.cli.common import CliClient, pass_client, text_or_stdin
from signet_mcp.cli.memory import project_option

# The options that each form of `signet sessions` takes.
_SEARCH = ("limit", "now", "project", "all_projects")
_LIST = ("limit", "since", "until", "branch", "project", "all_projects")


@click.command()
@click.argument("query", nargs=-1)
@click.option("--key", metavar="KEY", help="Show this session's digest.")
@click.option("--limit", "-n", type=int, help="At most this many, up to 200.")
@click.option("--since", metavar="DATE", help="List those active from then.")
@click.option("--until", metavar="DATE", help="List those active up to then.")
@click.option("--branch", help="List those on this branch.")
@click.option("--now", metavar="DATE", help='The date that "last week" in QUERY counts from.')
@project_option
@click.option("--all-projects", is_flag=True, help="Look in every project.")
@pass_client
def sessions(client: CliClient, query: tuple[str, ...], key: str | None, **options: Any) -> None:
    """List past sessions, search them, or show one. QUERY may be - for standard input.

    \b
    signet sessions --since 2026-03-01
    signet sessions "the deadlock we fixed last week"
    signet sessions - < stack-trace.txt
    signet sessions --key 0f9e8f16
    """
    if key is not None:
        _only({**options, "query": query or None}, (), "with --key")
        client.run("session_get", session_key=key)
    elif query:
        given = _only(options, _SEARCH, "with a query")
        client.run("session_search", query=text_or_stdin(" ".join(query)), **given)
    else:
        client.run("session_list", **_only(options, _LIST, "without a query"))


@click.command()
@click.argument("path", type=click.Path(readable=False))
@click.option("--limit", "-n", type=int, help="At most this many of each kind, up to 200.")
@pass_client
def why(client: CliClient, path: str, limit: int | None) -> None:
    """Show the sessions and commits that changed a file, and its rules and memories.

    \b
    signet why src/ledger/db/engine.py
    """
    is_here = os.path.lexists(path)
    client.run("file_history", path=str(Path(path).absolute()) if is_here else path, limit=limit)


def _only(options: dict[str, Any], known: tuple[str, ...], form: str) -> dict[str, Any]:
    for name, value in options.items():
        if name not in known and value not in (None, False):
            shown = "a query" if name == "query" else f"--{name.replace('_', '-')}"
            raise click.UsageError(f"You cannot give {shown} {form}. Leave it out.")
    return {name: options[name] for name in known}


COMMANDS = [sessions, why]
