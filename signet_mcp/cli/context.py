"""Commands about what sessions are given without asking."""

import json
import signal
import sys
import time

import click

from signet_mcp.cli.common import CliClient, agent_option, pass_client, workspace_option
from signet_mcp.cli.memory import project_option
from signet_mcp.cli.workspace import follow_sidecar
from signet_mcp.hooks.launch import SECONDS, run_hook
from signet_mcp.text import printable


@click.command()
@click.argument("event", type=click.Choice(list(SECONDS)))
@click.option("--harness", metavar="NAME", required=True, help="The harness that runs it.")
@agent_option
@workspace_option
def hook(event: str, **options: str | None) -> None:
    """Answer a harness's hook, whose payload is on standard input. Always exits 0.

    \b
    echo '{"session_id": "s1"}' | signet hook session-start --harness claude-code
    """
    run_hook([event, *(f"--{name}={value}" for name, value in options.items() if value)])


@click.command()
@click.argument("session_key", metavar="[SESSION]", required=False)
@click.option("--limit", type=int, help="How many injections to show. Default: 10.")
@pass_client
def context(client: CliClient, session_key: str | None, limit: int | None) -> None:
    """Show what hooks gave your sessions, newest first.

    \b
    signet context --limit 1
    """
    client.run("context_injections", session_key=session_key, limit=limit)


@click.command()
@click.option(
    "--days", type=int, help="How far back to count what was given. Default and most: 30."
)
@project_option
@click.option("--all-projects", is_flag=True, help="Those of every project.")
@pass_client
def stats(client: CliClient, **options: object) -> None:
    """Show what Signet has learned, what it gave your sessions, and what you had to say again.

    \b
    signet stats --all-projects
    """
    client.run("stats", **options)


@click.command()
@pass_client
def watch(client: CliClient) -> None:
    """Keep the sidecar running and show what it does, until interrupted.

    \b
    signet watch
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    for event in follow_sidecar(client.leader):
        clock = time.strftime("%H:%M:%S", time.localtime(event["at"]))
        click.echo(json.dumps(event) if client.as_json else printable(f"{clock} {event['event']}"))


COMMANDS = [hook, context, stats, watch]
