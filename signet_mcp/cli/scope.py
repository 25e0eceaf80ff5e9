"""Commands for agents and projects."""

from typing import Any

import click

from signet_mcp.cli.common import Door, pass_door


@click.group()
def agent() -> None:
    """Named agents, and whose memories each may read.

    \b
    signet agent set reviewer --policy shared
    """


@agent.command("list")
@pass_door
def list_agents(door: Door) -> None:
    """List the agents and their read policies.

    \b
    signet agent list
    """
    door.run("agent_list")


@agent.command("set")
@click.argument("name")
@click.option(
    "--read-policy",
    "--policy",
    type=click.Choice(["isolated", "shared", "group"]),
    help="Its own memories only (the default), everyone's, or its group's.",
)
@click.option("--group", help="The group that it belongs to.")
@pass_door
def set_agent(door: Door, **options: Any) -> None:
    """Add an agent, or change its read policy.

    \b
    signet agent set reviewer --policy shared
    """
    door.run("agent_set", **options)


agent.add_command(set_agent, "add")


@click.group()
def project() -> None:
    """The projects that memories belong to.

    \b
    signet project list
    """


@project.command("list")
@pass_door
def list_projects(door: Door) -> None:
    """List the projects, with the remotes and folders that each is known by.

    \b
    signet project list
    """
    door.run("project_list")


@project.command()
@click.argument("source")
@click.argument("target")
@pass_door
def merge(door: Door, **options: Any) -> None:
    """Make SOURCE part of TARGET. Each is an id, a name or a folder.

    \b
    signet project merge ~/old/api ~/code/api
    """
    door.run("project_merge", **options)


@project.command()
@click.argument("project", required=False)
@pass_door
def exclude(door: Door, **options: Any) -> None:
    """Capture no session in PROJECT (default: the cwd's), or in any folder under it.

    What is already stored stays, and memories can still be saved there.

    \b
    signet project exclude ~/clients
    """
    door.run("project_exclude", **options)


@project.command()
@click.argument("project", required=False)
@pass_door
def include(door: Door, **options: Any) -> None:
    """Capture an excluded project's sessions again, from now on.

    \b
    signet project include ~/clients
    """
    door.run("project_exclude", excluded=False, **options)


COMMANDS = [agent, project]
