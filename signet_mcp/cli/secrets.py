"""Commands for the vault. They import it as they run, so that other commands need not."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from signet_mcp.cli import common
from signet_mcp.cli.common import CliClient, pass_client, text_or_stdin
from signet_mcp.errors import SignetError

if TYPE_CHECKING:
    from signet_mcp.schema import Reply

allow_option = click.option(
    "--allow", multiple=True, metavar="PROGRAM", help="Give it to this program only; repeatable."
)


@click.group()
def secret() -> None:
    """Values that commands can use and that nothing shows.

    \b
    signet secret put GITHUB_TOKEN
    signet secret exec -s GH_TOKEN=GITHUB_TOKEN -- gh pr list
    """


@secret.command(context_settings={"allow_extra_args": True})
@click.argument("name")
@allow_option
@pass_client
def put(client: CliClient, name: str, allow: tuple[str, ...]) -> None:
    """Store a secret, from a hidden prompt or standard input.

    \b
    signet secret put GITHUB_TOKEN --allow gh
    signet secret put DEPLOY_KEY < deploy.pem
    """
    from signet_mcp.secrets.keeping import open_vault, put_secret, with_earlier_copies

    if click.get_current_context().args:
        raise click.UsageError("Give the name only; the value goes to the prompt or stdin.")
    value = click.prompt("Value", hide_input=True, err=True) if os.isatty(0) else text_or_stdin("-")
    kept = put_secret(open_vault(client.workspace), name, value, allow)
    _show(client, with_earlier_copies(kept, client.leader))


@secret.command("import")
@click.argument("file", type=common.PATH)
@click.argument("names", nargs=-1)
@allow_option
@pass_client
def import_(client: CliClient, file: Path, names: tuple[str, ...], allow: tuple[str, ...]) -> None:
    """Store the values in a .env FILE: all of them, or those with these NAMES.

    \b
    signet secret import .env STRIPE_KEY DATABASE_URL
    """
    from signet_mcp.secrets.keeping import import_secrets, open_vault, with_earlier_copies

    kept = import_secrets(open_vault(client.workspace), file, names, allow)
    _show(client, with_earlier_copies(kept, client.leader))


@secret.command()
@click.argument("name")
@click.argument("reference")
@allow_option
@pass_client
def link(client: CliClient, name: str, reference: str, allow: tuple[str, ...]) -> None:
    """Name a value that stays in 1Password or Bitwarden, and is fetched at each use.

    \b
    signet secret link STRIPE_KEY op://Work/Stripe/credential
    signet secret link NPM_TOKEN bw://npm/password --allow npm
    """
    from signet_mcp.secrets.keeping import link_secret, open_vault

    vault = open_vault(client.workspace)
    _show(client, link_secret(vault, name, reference, allow, by_person=client.is_person))


@secret.command("list")
@pass_client
def list_(client: CliClient) -> None:
    """List the secrets' names, and the programs that each is tied to.

    \b
    signet secret list
    """
    from signet_mcp.secrets.keeping import list_secrets, open_vault

    _show(client, list_secrets(open_vault(client.workspace)))


@secret.command()
@click.argument("name")
@pass_client
def delete(client: CliClient, name: str) -> None:
    """Delete a secret for good.

    \b
    signet secret delete GITHUB_TOKEN
    """
    from signet_mcp.secrets.keeping import delete_secret, open_vault

    _show(client, delete_secret(open_vault(client.workspace), name))


@secret.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option(
    "--secret",
    "--secrets",
    "-s",
    "pairs",
    multiple=True,
    required=True,
    metavar="[VARIABLE=]NAME",
    help="A secret to put in the environment; repeatable.",
)
@click.option(
    "--timeout-seconds",
    "--timeout",
    "seconds",
    type=click.FloatRange(0, min_open=True),
    help="End the command after this long.",
)
@pass_client
def exec_(
    client: CliClient, command: tuple[str, ...], pairs: tuple[str, ...], seconds: float | None
) -> None:
    """Run COMMAND with secrets in its environment and out of its output. Exits as it does.

    \b
    signet secret exec -s GH_TOKEN=GITHUB_TOKEN -- gh pr list
    """
    from signet_mcp.secrets.foreground import run_collecting, run_streaming
    from signet_mcp.secrets.keeping import open_vault
    from signet_mcp.secrets.launch import prepare_launch

    variables = {pair.partition("=")[0]: pair.split("=", 1)[-1] for pair in pairs}
    launch = prepare_launch(open_vault(client.workspace), command, variables)
    if client.as_json:
        _show(client, result := run_collecting(launch, seconds))
        _exit(result.status, result.exit_code)
    outcome = run_streaming(launch, seconds)
    _exit(outcome.status, outcome.exit_code)


def _show(client: CliClient, reply: "Reply") -> None:
    client.show(reply.model_dump(mode="json", exclude_none=True), reply.text())


def _exit(status: str, code: int | None) -> None:
    if status == "timed_out":
        raise SignetError("The command timed out and was ended. Raise --timeout.")
    if code is None:
        raise SignetError("The command was interrupted and has been ended.")
    sys.exit(code if code >= 0 else 128 - code)


COMMANDS = [secret]
