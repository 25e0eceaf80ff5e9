"""Commands for agents and projects."""

from typing import Any

import click

from signet_mcp.cli.common import CliClient, pass_client

SPLIT_SECONDS = 600


@click.group()
def agent() -> None:
    """Named agents, and whose memories each may read.

    \b
    signet agent set reviewer --policy shared
    """


@agent.command("list")
@pass_client
def list_agents(client: CliClient) -> None:
    """List the agents and their read policies.

    \b
    signet agent list
    """
    client.run("agent_list")


@agent.command("set")
@click.argument("name")
@click.option(
    "--read-policy",
    "--policy",
    type=click.Choice(["isolated", "shared", "group"]),
    help="Its own memories only (the default), everyone's, or its group's.",
)
@click.option("--group", help="The group that it belongs to.")
@pass_client
def set_agent(client: CliClient, **options: Any) -> None:
    """Add an agent, or change its read policy.

    \b
    signet agent set reviewer --policy shared
    """
    client.run("agent_set", **options)


agent.add_command(set_agent, "add")


@click.group()
def project() -> None:
    """The projects that memories belong to.

    \b
    signet project list
    """


@project.command("list")
@pass_client
def list_projects(client: CliClient) -> None:
    """List the projects, with the remotes and folders that each is known by.

    \b
    signet project list
    """
    client.run("project_list")


@project.command()
@click.argument("source")
@click.argument("target")
@pass_client
def merge(client: CliClient, **options: Any) -> None:
    """Make SOURCE part of TARGET. Each is an id, a name or a folder.

    \b
    signet project merge ~/old/api ~/code/api
    """
    client.run("project_merge", **options)


@project.command()
@click.argument("part", required=False)
@click.option("--move", metavar="ID", multiple=True, help="Move this row to PART too. Repeatable.")
@pass_client
def split(client: CliClient, **options: Any) -> None:
    """Undo a wrong merge: make PART (default: the cwd) a project of its own.

    PART is a folder, a remote, or the name or id that it had before the merge. Rows that could
    belong to either project stay, and are listed for you to move.

    \b
    signet project split ~/code/shop
    signet project split ~/code/shop --move m_4f1c2a9be07d
    """
    client.run("project_split", timeout=SPLIT_SECONDS, **options)


@project.command()
@click.argument("project", required=False)
@pass_client
def exclude(client: CliClient, **options: Any) -> None:
    """Capture no session in PROJECT (default: the cwd's), or in any folder under it.

    What is already stored stays, and memories can still be saved there.

    \b
    signet project exclude ~/clients
    """
    client.run("project_exclude", **options)


@project.command()
@click.argument("project", required=False)
@pass_client
def include(client: CliClient, **options: Any) -> None:
    """Capture an excluded project's sessions again, from now on.

    \b
    signet project include ~/clients
    """
    client.run("project_exclude", excluded=False, **options)


COMMANDS = [agent, project]
