"""`signet rules`."""

from pathlib import Path
from typing import Any

import click

from signet_mcp.cli.common import PATH, CliClient, pass_client
from signet_mcp.cli.memory import project_option

id_argument = click.argument("id")


@click.group()
def rules() -> None:
    """See and decide what Signet has learned from your corrections.

    \b
    signet rules list
    """


@rules.command("list")
@click.option(
    "--status",
    type=click.Choice(["active", "candidate", "retired", "all"]),
    help="Default: active.",
)
@project_option
@click.option("--all-projects", is_flag=True, help="Those of every project.")
@pass_client
def list_(client: CliClient, **options: Any) -> None:
    """List this project's rules and the global ones, each with your words.

    \b
    signet rules list --status candidate
    """
    client.run("rules_list", **options)


@rules.command()
@click.argument("text")
@click.option(
    "--applies-to", multiple=True, metavar="COMMAND|PATH", help="What it is about. Repeat for more."
)
@click.option("--global", "scope", flag_value="global", default=None, help="For every project.")
@project_option
@click.option("--instead-of", metavar="ID", help="Reword this rule or candidate.")
@pass_client
def add(client: CliClient, **options: Any) -> None:
    """Add a rule in your own words.

    \b
    signet rules add "Never edit generated clients by hand" --applies-to "src/gen/"
    """
    client.run("rules_add", **options)


@rules.command()
@id_argument
@pass_client
def accept(client: CliClient, id: str) -> None:
    """Make a candidate, or a retired rule, active.

    \b
    signet rules accept c_k3v9x2ab7qd4fe
    """
    client.run("rules_accept", id=id)


@rules.command()
@id_argument
@pass_client
def retire(client: CliClient, id: str) -> None:
    """Stop giving a rule, or dismiss a candidate.

    \b
    signet rules retire c_k3v9x2ab7qd4fe
    """
    client.run("rules_retire", id=id)


@rules.command()
@id_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask, after showing what it would stop.")
@pass_client
def enforce(client: CliClient, id: str, yes: bool) -> None:
    """Always deny the calls that a rule names. It first shows what it would have stopped.

    \b
    signet rules enforce c_k3v9x2ab7qd4fe
    """
    client.say(client.call("rules_replay", id=id, timeout=120).text)
    if client.can_ask and not yes:
        click.confirm("Deny such calls from now on?", abort=True, err=True)
    client.run("rules_enforce", id=id)


@rules.command()
@id_argument
@pass_client
def relax(client: CliClient, id: str) -> None:
    """Stop enforcing a rule. It is still given to agents.

    \b
    signet rules relax c_k3v9x2ab7qd4fe
    """
    client.run("rules_relax", id=id)


@rules.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--file", type=PATH, metavar="F", help="Default: the repository's AGENTS.md.")
@click.option("--team", is_flag=True, help="Share them through the team's server instead.")
@pass_client
def share(client: CliClient, ids: tuple[str, ...], file: Path | None, team: bool) -> None:
    """Write rules into the repository's own instruction file, for your team. No quote goes along.

    \b
    signet rules share c_k3v9x2ab7qd4fe --file CLAUDE.md
    signet rules share c_k3v9x2ab7qd4fe --team
    """
    if team and file:
        raise click.UsageError("Give either --team or --file.")
    if team:
        client.run("rules_share_with_team", ids=ids)
        return
    from signet_sync.harnesses.team_rules import add_rules, instruction_file

    lines = client.call("rules_share", ids=ids).result["lines"]
    added = add_rules(path := file or instruction_file(Path.cwd()), lines)
    said = [f"Added to {path}, for you to review and commit:", *added]
    text = "\n".join(said) if added else f"{path} has them already."
    client.show({"file": str(path), "added": added}, text)


COMMANDS = [rules]
