"""Commands for messages between agents."""

import functools
from collections.abc import Callable
from typing import Any

import click

from signet_mcp.cli.common import CliClient, pass_client, text_or_stdin
from signet_mcp.transport.client import LeaderClient


def pass_mailbox(command: Callable[..., None]) -> Callable[..., None]:
    """Like `pass_client`, for a harness that has the hook but not the toolset."""

    @pass_client
    @click.option("--harness", metavar="NAME", help="Use this harness's mailbox. Default: other.")
    @functools.wraps(command)
    def as_harness(client: CliClient, harness: str | None, **options: Any) -> None:
        client.leader = LeaderClient(client.workspace, client.leader.agent, harness=harness)
        command(client, **options)

    return as_harness


@click.group()
def message() -> None:
    """Messages between running agents.

    \b
    signet message peers
    """


@message.command()
@pass_mailbox
def peers(client: CliClient) -> None:
    """List the agents that are running, with their addresses.

    \b
    signet message peers
    """
    client.run("agent_peers")


@message.command()
@click.argument("to")
@click.argument("text")
@pass_mailbox
def send(client: CliClient, to: str, text: str) -> None:
    """Send TEXT (- for standard input) TO an address, a harness, an agent, or all.

    \b
    signet message send codex@api "The users table now has a locale column"
    """
    client.run("agent_message_send", to=to, content=text_or_stdin(text))


@message.command()
@click.option("--offset", type=int, help="Skip this many.")
@pass_mailbox
def inbox(client: CliClient, offset: int | None) -> None:
    """Show the messages that are not yet acknowledged.

    \b
    signet message inbox --harness codex
    """
    client.run("agent_message_inbox", offset=offset)


@message.command()
@click.argument("ids", nargs=-1, required=True)
@pass_mailbox
def ack(client: CliClient, ids: tuple[str, ...]) -> None:
    """Acknowledge messages, so that they stop arriving.

    \b
    signet message ack msg_5d41402abc4b --harness codex
    """
    client.run("agent_message_ack", ids=ids)


COMMANDS = [message]
