"""Commands that set Signet up, connect it to harnesses, and check the result.

They import what they need as they run, so that other commands do not wait for it.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from signet_mcp.cli import common
from signet_mcp.cli.common import CliClient, pass_client
from signet_mcp.cli.imports import run_import
from signet_mcp.errors import SignetError
from signet_mcp.text import counted
from signet_sync.harnesses.hook_io import harness_names

if TYPE_CHECKING:
    from signet_sync.harnesses.installation import Installation

HARNESSES = f"HARNESS is one of: {', '.join(harness_names())}."
PAUSING = (
    "When an agent repeats an action that you have corrected, Signet pauses that call once and "
    "gives it your words.\n  To turn that off, run `signet config set rules.pause false`."
)
NEXT_STEP = "\nStart a new session and work as usual. `signet rules list` shows what it learns."

dry_run_option = click.option("--dry-run", is_flag=True, help="Show a diff, and change nothing.")


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Connect and import without asking.")
@pass_client
def setup(client: CliClient, yes: bool) -> None:
    """Create the workspace, fetch the model, connect the harnesses found, and test it all.

    Run it again after an upgrade: it restarts the leader, and updates each connection. With no
    terminal and no --yes, it changes no harness.

    \b
    signet setup
    signet setup --yes
    """
    from signet_mcp.setup.auto_memory import offer_auto_memory
    from signet_mcp.setup.connect import Connector, offer_harnesses
    from signet_mcp.setup.dreamer import offer_dreamer
    from signet_mcp.setup.prepare import prepare_model, prepare_workspace
    from signet_mcp.setup.proof import prove_sharing
    from signet_mcp.transport.stop import stop_leader

    def agrees(question: str) -> bool:
        return yes or (client.can_ask and click.confirm(question, default=True, err=True))

    def agrees_to_pay(question: str) -> bool:
        return client.can_ask and not yes and click.confirm(question, default=False, err=True)

    prepare_workspace(client.workspace)
    client.say(f"Workspace: {client.workspace.root}")
    fault = prepare_model(client.workspace)
    client.say(f"Model: {fault or 'ready'}")
    # A leader steps down only for a later version, and an upgrade from git may keep the number.
    with suppress(SignetError):
        stop_leader(client.workspace)
    connector = Connector(client.workspace)
    before = connector.connected()
    harnesses = offer_harnesses(connector, client.say, agrees)
    if harnesses.connected:
        client.say(PAUSING)
    _offer_history(client, [each for each in connector.connected() if each not in before], agrees)
    offer_auto_memory(client.leader, connector.connected(), client.say, agrees)
    offer_dreamer(client.workspace, connector.connected(), client.say, agrees_to_pay)
    found_by = prove_sharing(client.workspace)
    client.show(
        {
            "workspace": str(client.workspace.root),
            "model_fault": fault,
            "harnesses": asdict(harnesses),
            "found_by": found_by,
        },
        f"Ready: one server saved a memory, and another found it by {found_by}."
        + NEXT_STEP * bool(connector.connected()),
    )
    if harnesses.failed:
        names = ", ".join(harnesses.failed)
        raise SignetError(f"Not connected: {names}. Mend the above, then run `signet setup` again.")


def _offer_history(
    client: CliClient, new: "list[Installation]", agrees: Callable[[str], bool]
) -> None:
    from signet_mcp.features.capture.client import history_sources

    if not (sources := history_sources(new)):
        return
    megabytes = sum(source.size for source in sources) / 1e6
    client.say(f"Found past sessions: {counted(len(sources), 'file')}, {megabytes:,.1f} MB.")
    if agrees("Import them, so that they can be searched?"):
        client.say(run_import(client, sources).text())
    else:
        client.say("  To import them later, run `signet import history`.")


@click.command(epilog=HARNESSES)
@click.argument("harness", required=False, shell_complete=common.harnesses)
@dry_run_option
@click.option("--print", "print_", is_flag=True, help="Print the entry for any other MCP client.")
@click.option(
    "--url", help="Use a team's server too. The token is asked for, piped or SIGNET_TOKEN."
)
@click.option(
    "--project", "projects", multiple=True, help="With --url: share only this. Repeatable."
)
@click.option("--existing", is_flag=True, help="With --url: share what you saved before, too.")
@click.option("--personal", is_flag=True, help="With --url: keep all you have there, for you only.")
@click.option("--ca-file", type=common.PATH, help="With --url: the team's own authority, as PEM.")
@pass_client
def connect(
    client: CliClient,
    harness: str | None,
    dry_run: bool,
    print_: bool,
    url: str | None,
    **team: Any,
) -> None:
    """Give a harness Signet's server, hooks and identity. Each file is backed up first.

    \b
    signet connect codex --dry-run
    signet connect --print
    signet connect --url https://memory.example.com/mcp
    """
    from signet_mcp.setup.connect import Connector

    if url is not None:
        if dry_run or print_:
            raise click.UsageError("--url goes with neither --dry-run nor --print.")
        _join_team(client, url, harness, team)
        return
    if any(team.values()):
        raise click.UsageError("--project, --existing, --personal and --ca-file go with --url.")
    if print_ == (harness is not None):
        raise click.UsageError(f"Give either a harness or --print. {HARNESSES}")
    agent = click.get_current_context().params["agent"]
    if harness and agent:
        raise click.UsageError("--agent goes with --print. For a harness, set SIGNET_AGENT_ID.")
    connector = Connector(client.workspace)
    if harness is None:
        entry = connector.launch.standard_entry(agent)
        client.show(entry, json.dumps(entry, indent=2))
    else:
        outcome = connector.connect(connector.find(harness), dry_run=dry_run)
        client.show(outcome.model_dump(exclude_none=True), outcome.text())


def _join_team(client: CliClient, url: str, harness: str | None, choices: dict[str, Any]) -> None:
    from signet_mcp.setup.connect import Connector
    from signet_mcp.setup.team import join_team

    def token() -> str:
        if given := os.environ.get("SIGNET_TOKEN"):
            return given
        if not os.isatty(0):
            return common.text_or_stdin("-")
        return str(click.prompt("Token", "", hide_input=True, show_default=False, err=True))

    connector = Connector(client.workspace)
    installation = connector.find(harness) if harness else None
    result, text = join_team(client.leader, url, token, **choices)
    if installation:
        outcome = connector.connect(installation)
        result, text = result | outcome.model_dump(exclude_none=True), f"{text}\n{outcome.text()}"
    elif not connector.connected():
        text += "\nNo harness is connected yet: run `signet setup`."
    client.show(result, text)


@click.command(epilog=HARNESSES)
@click.argument("harness", required=False, shell_complete=common.harnesses)
@click.option("--all", "all_", is_flag=True, help="Disconnect every harness.")
@click.option("--team", is_flag=True, help="Stop using the team's server. Harnesses stay.")
@dry_run_option
@pass_client
def disconnect(
    client: CliClient, harness: str | None, all_: bool, team: bool, dry_run: bool
) -> None:
    """Take out of a harness everything that `connect` put in. Your memory stays.

    \b
    signet disconnect codex
    signet disconnect --all
    signet disconnect --team
    """
    from signet_mcp.setup.connect import Connector

    if team:
        from signet_mcp.setup.team import leave_team

        if harness or all_ or dry_run:
            raise click.UsageError("--team goes alone.")
        client.show(*leave_team(client.leader))
        return
    if all_ == (harness is not None):
        raise click.UsageError(f"Give either a harness or --all. {HARNESSES}")
    connector = Connector(client.workspace)
    outcome = (
        connector.disconnect_all(dry_run=dry_run)
        if harness is None
        else connector.disconnect(harness, dry_run=dry_run)
    )
    client.show(outcome.model_dump(exclude_none=True), outcome.text())


@click.command()
@click.option("--fix", is_flag=True, help="Repair what can be rebuilt. No data is discarded.")
@pass_client
def doctor(client: CliClient, fix: bool) -> None:
    """Check each link from every connected harness to the store, and name the fix for any fault.

    \b
    signet doctor --fix
    """
    from signet_mcp.setup.connect import Connector
    from signet_mcp.setup.doctor import Doctor

    diagnosis = Doctor(Connector(client.workspace), client.leader).examine(fix=fix)
    client.show(diagnosis.model_dump(exclude_none=True), diagnosis.text())
    diagnosis.require_health()


COMMANDS = [setup, connect, disconnect, doctor]
