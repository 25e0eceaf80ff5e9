"""Commands for the knowledge graph."""

from collections.abc import Callable
from typing import Any

import click

from signet_mcp.cli.common import CliClient, pass_client

Command = Callable[..., None]


def scoped(command: Command) -> Command:
    command = click.option("--all-projects", is_flag=True, help="Look in every project.")(command)
    return click.option("--project", help="A name or folder. Default: this one.")(command)


def paged(command: Command) -> Command:
    command = click.option("--offset", type=int, help="How many to skip.")(scoped(command))
    return click.option("--limit", type=int, help="How many to show. Default: 50.")(command)


@click.group()
def knowledge() -> None:
    """What Signet believes, and why.

    \b
    signet knowledge tree
    signet knowledge claims billing-api
    signet knowledge explain billing-api database
    """


@knowledge.command()
@click.argument("entity", required=False)
@click.option("--query", help="Only entities whose name holds this.")
@paged
@pass_client
def tree(client: CliClient, **options: Any) -> None:
    """List the entities, or outline ENTITY's aspects and claim keys.

    \b
    signet knowledge tree billing-api
    """
    client.run("knowledge_tree", **options)


@knowledge.command()
@click.argument("entity")
@click.option("--aspect", help="Only this aspect.")
@click.option("--group", help="Only this group.")
@click.option(
    "--status", type=click.Choice(["active", "superseded", "all"]), help="Default: active."
)
@paged
@pass_client
def claims(client: CliClient, **options: Any) -> None:
    """List ENTITY's claims, each with its trust.

    \b
    signet knowledge claims billing-api --status all
    """
    client.run("knowledge_list_claims", **options)


@knowledge.command()
@click.argument("entity")
@paged
@pass_client
def expand(client: CliClient, **options: Any) -> None:
    """Show ENTITY's claims, links and assertions.

    \b
    signet knowledge expand billing-api
    """
    client.run("knowledge_expand", **options)


@knowledge.command()
@click.argument("subject", metavar="ID|ENTITY")
@click.argument("claim", required=False)
@click.option("--aspect", help="The aspect, if the key stands in several.")
@click.option("--group", help="The group, if the key stands in several.")
@scoped
@pass_client
def explain(client: CliClient, subject: str, **options: Any) -> None:
    """Show a claim's quotes, sources, earlier versions and rivals.

    \b
    signet knowledge explain billing-api database
    """
    client.run(
        "signet_explain_claim", **{"entity" if options["claim"] else "id": subject}, **options
    )


@knowledge.command()
@paged
@pass_client
def contradictions(client: CliClient, **options: Any) -> None:
    """List the claims that contradict each other. Confirm one, or forget the other.

    \b
    signet knowledge contradictions
    """
    client.run("knowledge_contradictions", **options)


@knowledge.command()
@paged
@pass_client
def forgotten(client: CliClient, **options: Any) -> None:
    """List the forgotten claims that `signet recover` can bring back.

    \b
    signet knowledge forgotten
    """
    client.run("knowledge_forgotten", **options)


@knowledge.command()
@click.argument("id")
@pass_client
def confirm(client: CliClient, **options: Any) -> None:
    """Vouch for a claim, and retire its rivals. A superseded one becomes current again.

    \b
    signet knowledge confirm c_4t6kq2zr7wmx3a
    """
    client.run("knowledge_confirm", **options)


COMMANDS = [knowledge]
