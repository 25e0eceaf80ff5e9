"""`signet source`."""

import click

from signet_mcp.cli import common
from signet_mcp.cli.common import CliClient, pass_client, progress
from signet_mcp.cli.memory import project_option
from signet_mcp.features.sources.client import (
    ITEMS_WAITED_FOR,
    remove_source,
    sync_sources,
    token_variables,
)


@click.group()
def source() -> None:
    """Folders, git histories and services that are kept searchable.

    \b
    signet source add ~/notes --global
    """


@source.command()
@click.argument("path", type=common.PATH_TEXT)
@click.option("--global", "is_global", is_flag=True, help="Search it from every project.")
@project_option
@click.option("--secret", metavar="NAME", help="The name of a service's token in the vault.")
@click.option("--api-url", metavar="URL", help="A service's API, if it is not at the usual place.")
@pass_client
def add(
    client: CliClient,
    path: str,
    is_global: bool,
    project: str | None,
    secret: str | None,
    api_url: str | None,
) -> None:
    """Index a folder, an Obsidian vault, one document, or a history, and follow its changes.

    git:PATH is that repository's commit messages, and belongs to that repository's project.

    github:OWNER/REPO is its issues, pull requests and discussions, and belongs to the project with
    that remote. On an Enterprise host it is github:HOST/OWNER/REPO.

    discord:SERVER_ID[/CHANNEL_ID] is read by a bot, whose token is DISCORD_BOT_TOKEN in the vault.
    Discord's data package and DiscordChatExporter's files are given by their path.

    \b
    signet source add ~/notes --global
    signet source add docs/design.pdf
    signet source add git:.
    signet source add github:acme/app
    signet source add discord:81384788765712384
    """
    added = client.call(
        "source_add",
        path=path,
        scope="global" if is_global else None,
        project=project,
        secret=secret,
        api_url=api_url,
        variables=token_variables(),
    )
    [summary] = added.result["sources"]
    for note in added.result.get("notes", []):
        client.say(note)
    is_files = summary["noun"] == "file" or summary["location"].startswith("discord-export:")
    _sync(client, [summary["id"]], None if is_files else ITEMS_WAITED_FOR)


@source.command("list")
@pass_client
def list_sources(client: CliClient) -> None:
    """List the sources, with when each was last read and what is wrong with it.

    \b
    signet source list
    """
    client.run("source_list")


@source.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--full", is_flag=True, help="Read a service whole, which finds what was deleted.")
@pass_client
def sync(client: CliClient, sources: tuple[str, ...], full: bool) -> None:
    """Read what has changed now. SOURCE is an id or a path; the default is all of them.

    \b
    signet source sync ~/notes
    """
    names = [*sources] or [each["id"] for each in client.call("source_list").result["sources"]]
    _sync(client, names, full=full)


@source.command()
@click.argument("source")
@pass_client
def remove(client: CliClient, source: str) -> None:
    """Purge a source's chunks and the claims drawn from them. Its files are untouched.

    \b
    signet source remove ~/notes
    """
    with progress() as show:
        answer = remove_source(client.leader, source, show)
    client.show(*answer)


def _sync(
    client: CliClient, names: list[str], most_items: int | None = None, full: bool = False
) -> None:
    with progress() as show:
        answer = sync_sources(client.leader, names, show, most_items, full)
    client.show(*answer)


COMMANDS = [source]
