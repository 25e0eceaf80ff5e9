"""Commands that save, find and correct memories."""

from collections.abc import Callable
from typing import Any

import click

from signet_mcp.cli.common import CliClient, pass_client, text_or_stdin

DEFAULT_REASON = "from the command line"

project_option = click.option(
    "--project", metavar="NAME|DIR", help="Default: the current folder's project."
)
reason_option = click.option("--reason", default=DEFAULT_REASON, help="Kept in the history.")


def tags_option(help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--tags", "--tag", multiple=True, metavar="A,B", help=help)


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--limit", "-n", type=int, help="At most this many, up to 200."),
        click.option("--kind", help="Only this kind, such as memory or turn."),
        click.option("--type", help="Only this type, such as decision."),
        tags_option("Only what has all these tags."),
        click.option("--since", metavar="DATE", help="Only what was said or happened from then."),
        click.option("--until", metavar="DATE", help="Only what was said or happened up to then."),
        project_option,
        click.option("--all-projects", is_flag=True, help="Look in every project."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("text")
@click.option("--type", help="fact, preference, decision, rule, …; guessed if omitted.")
@tags_option("Labels to filter by.")
@click.option("--importance", type=float, help="From 0 to 1.")
@click.option("--pinned", "--pin", is_flag=True, help="Never fades; no agent can retire it.")
@click.option("--hints", "--hint", multiple=True, help="Another way to ask for it; repeatable.")
@click.option("--scope", type=click.Choice(["project", "global"]), help="Default: project.")
@click.option("--global", "is_global", is_flag=True, help="Short for --scope global.")
@click.option("--private", is_flag=True, help="Hide it from other named agents.")
@click.option("--supersedes", metavar="ID", help="The memory that this replaces.")
@click.option("--occurred-at", metavar="DATE", help="When it happened, if not now.")
@click.option("--valid-from", metavar="DATE", help="When it starts to hold.")
@click.option("--valid-until", metavar="DATE", help="When it stops holding.")
@click.option("--structured", metavar="JSON", help="A list of {entity, aspect, claim, value}.")
@project_option
@click.option("--force", is_flag=True, help="Save forgotten wording anew. Needs a terminal.")
@pass_client
def remember(
    client: CliClient, text: str, is_global: bool, force: bool, scope: str | None, **options: Any
) -> None:
    """Save a memory. TEXT may be - for standard input.

    \b
    signet remember "The API listens on port 8443" --tags infra
    signet remember --global "critical: Never force-push to main"
    """
    scope = "global" if is_global else scope
    operation = "memory_store_anyway" if force else "memory_store"
    client.run(operation, content=text_or_stdin(text), scope=scope, **options)


@click.command()
@click.argument("query", nargs=-1, required=True)
@filter_options
@click.option("--now", metavar="DATE", help='The date that "last week" counts from.')
@click.option("--explain", is_flag=True, help="Show the points that each arm gave each hit.")
@pass_client
def recall(client: CliClient, query: tuple[str, ...], explain: bool, **options: Any) -> None:
    """Search by keyword and by meaning. QUERY may be - for standard input.

    \b
    signet recall "which port does the API use?"
    signet recall deploy --type decision --since 2026-03-01
    """
    operation = "explain_search" if explain else "memory_search"
    client.run(operation, query=text_or_stdin(" ".join(query)), **options)


@click.command("list")
@filter_options
@click.option("--pinned/--unpinned", default=None, help="Only pinned memories, or only the rest.")
@click.option("--offset", type=int, help="Skip this many.")
@pass_client
def list_(client: CliClient, **options: Any) -> None:
    """List memories, newest first.

    \b
    signet list --pinned --all-projects
    """
    client.run("memory_list", **options)


@click.command()
@click.argument("id")
@click.option("--context", type=int, help="Turns to show before and after a turn.")
@click.option("--offset", type=int, help="Characters to skip in a long text.")
@pass_client
def show(client: CliClient, **options: Any) -> None:
    """Show one result whole.

    \b
    signet show m_k3v9x2ab7qd4fe
    """
    client.run("memory_get", **options)


@click.command()
@click.argument("id")
@click.option("--content", help="The corrected text, or - for standard input.")
@tags_option('Replaces its tags; "" clears them.')
@click.option("--importance", type=float, help="From 0 to 1.")
@click.option("--pinned/--unpinned", "--pin/--unpin", default=None, help="Pin or unpin it.")
@reason_option
@pass_client
def edit(client: CliClient, content: str | None, **options: Any) -> None:
    """Correct a memory. New content supersedes the old, which stays in its history.

    \b
    signet edit m_k3v9x2ab7qd4fe --content "The API listens on port 9443"
    """
    client.run("memory_modify", content=content and text_or_stdin(content), **options)


@click.command()
@click.argument("id")
@pass_client
def history(client: CliClient, id: str) -> None:
    """Show every change to a memory, and its versions.

    \b
    signet history m_k3v9x2ab7qd4fe
    """
    client.run("memory_history", id=id)


@click.command(context_settings={"ignore_unknown_options": True})  # So that -1 is a rating.
@click.argument("id")
@click.argument("rating", type=float)
@pass_client
def feedback(client: CliClient, id: str, rating: float) -> None:
    """Rate a result, from -1 (misleading) to 1 (helpful).

    \b
    signet feedback m_k3v9x2ab7qd4fe -1
    """
    client.run("memory_feedback", ratings={id: rating})


COMMANDS = [remember, recall, list_, show, edit, history, feedback]
