"""The command that searches past conversations."""

from typing import Any

import click

from signet_mcp.cli.common import CliClient, pass_client, text_or_stdin
from signet_mcp.cli.memory import project_option


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", "-n", type=int, help="At most this many, up to 200.")
@click.option("--now", metavar="DATE", help='The date that "last week" counts from.')
@project_option
@click.option("--all-projects", is_flag=True, help="Look in every project.")
@pass_client
def sessions(client: CliClient, query: tuple[str, ...], **options: Any) -> None:
    """Find past conversations, best first. QUERY may be - for standard input.

    \b
    signet sessions "the deadlock we fixed last week"
    signet sessions - < stack-trace.txt
    """
    client.run("session_search", query=text_or_stdin(" ".join(query)), **options)


COMMANDS = [sessions]
