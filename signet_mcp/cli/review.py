"""Commands with which a person decides on what Signet holds back."""

from typing import Any

import click

from signet_mcp.cli.common import CliClient, pass_client
from signet_mcp.cli.memory import reason_option

ids_argument = click.argument("ids", nargs=-1, required=True, metavar="ID...")


@click.group()
def review() -> None:
    """Decide on what is held back from models.

    \b
    signet review list
    """


@review.command("list")
@click.option("--kind", help="Only this kind, such as withheld.")
@click.option("--rejected", is_flag=True, help="List what was rejected instead.")
@click.option("--limit", "-n", type=int, help="At most this many, up to 200.")
@pass_client
def list_(client: CliClient, **options: Any) -> None:
    """List what waits for a decision, newest first.

    \b
    signet review list
    """
    client.run("review_list", **options)


@review.command()
@ids_argument
@click.option("--overrule", is_flag=True, help="Accept a proposal though it was rejected.")
@reason_option
@pass_client
def approve(client: CliClient, **options: Any) -> None:
    """Release items to models, or accept proposals.

    \b
    signet review approve m_k3v9x2ab7qd4fe
    """
    client.run("review_decide", approve=True, **options)


@review.command()
@ids_argument
@reason_option
@pass_client
def reject(client: CliClient, **options: Any) -> None:
    """Keep items from models, and stop listing them.

    \b
    signet review reject m_k3v9x2ab7qd4fe
    """
    client.run("review_decide", approve=False, **options)


COMMANDS = [review]
