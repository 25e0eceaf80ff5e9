"""Commands that forget, erase and recover, and that manage tombstones."""

from functools import partial
from typing import Any

import click

from signet_mcp.cli.common import CliClient, pass_client, progress
from signet_mcp.cli.memory import reason_option
from signet_mcp.errors import SignetError

# The store and each backup are rewritten.
ERASE_SECONDS = 600.0
PROGRESS_SECONDS = 1.0


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--query", help="Preview what matches; at a terminal, then ask.")
@click.option("--session", metavar="KEY", help="A whole session, and whatever it says later.")
@click.option("--erase", is_flag=True, help="Also remove the wording from disk. Cannot be undone.")
@click.option("--dry-run", is_flag=True, help="With --erase: only say which rows would change.")
@reason_option
@pass_client
def forget(
    client: CliClient,
    ids: tuple[str, ...],
    query: str | None,
    session: str | None,
    erase: bool,
    dry_run: bool,
    reason: str,
) -> None:
    """Forget memories, and withhold their wording wherever it is repeated.

    \b
    signet forget m_k3v9x2ab7qd4fe
    signet forget --query "old staging host"
    signet forget --session 20260301_091500_a0eb96
    signet forget m_k3v9x2ab7qd4fe --erase
    """
    if bool(ids) + (query is not None) + (session is not None) != 1:
        raise click.UsageError("Give either ids, --query or --session.")
    if dry_run and not (erase and ids):
        raise click.UsageError("--dry-run goes with ids and --erase. To look first, use --query.")
    if dry_run:
        client.run("erase_preview", ids=ids, reason=reason)
        return
    if session is not None:
        if erase:
            raise click.UsageError("--erase takes ids. Find the turns with `signet recall`.")
        _change_session(client, "session_forget", session, reason)
        return
    chosen = list(ids) or _choose(client, query, "Erase" if erase else "Forget", reason)
    if chosen and erase:
        client.show(*client.call("memory_erase", timeout=ERASE_SECONDS, ids=chosen, reason=reason))
    elif chosen:
        client.run("memory_forget", ids=chosen, reason=reason)


def _choose(client: CliClient, query: str | None, verb: str, reason: str) -> list[str]:
    answer = client.call("memory_forget", query=query, reason=reason)
    client.show(*answer)
    matches: list[str] = answer.result["ids"]
    if not (matches and client.can_ask):
        return []
    question = f"{verb} which? Give ids, y for all {len(matches)}, or n"
    words: list[str] = click.prompt(question, default="n").lower().replace(",", " ").split()
    if words in (["y"], ["yes"]):
        return matches
    if words in (["n"], ["no"]):
        return []
    if unlisted := [word for word in words if word not in matches]:
        raise SignetError(f"{unlisted[0]!r} was not listed, so nothing was changed. Try again.")
    return words


@click.command()
@click.argument("id", required=False)
@click.option("--session", metavar="KEY", help="A whole session.")
@reason_option
@pass_client
def recover(client: CliClient, id: str | None, session: str | None, reason: str) -> None:
    """Bring back a memory that was forgotten in the last 30 days.

    \b
    signet recover m_k3v9x2ab7qd4fe
    """
    if (id is None) == (session is None):
        raise click.UsageError("Give either an id or --session.")
    if session is None:
        client.run("memory_recover", id=id, reason=reason)
    else:
        _change_session(client, "session_recover", session, reason)


def _change_session(client: CliClient, operation: str, key: str, reason: str) -> None:
    """The leader finishes the work even if this command is interrupted."""
    step = partial(client.call, operation, session_key=key, reason=reason, seconds=PROGRESS_SECONDS)
    with progress() as show:
        answer = step()
        while answer.result["remaining"]:
            show(answer.text)
            answer = step(resume=True)
    client.show(*answer)


@click.group()
def tombstone() -> None:
    """See or lift what keeps forgotten wording from coming back.

    \b
    signet tombstone list
    """


@tombstone.command("list")
@pass_client
def list_(client: CliClient) -> None:
    """List tombstones. They hold no text; `signet history ID` says why each was laid.

    \b
    signet tombstone list
    """
    client.run("tombstone_list")


@tombstone.command()
@click.argument("id")
@reason_option
@pass_client
def lift(client: CliClient, **options: Any) -> None:
    """Allow a forgotten memory's wording again, in past and future text. Needs a terminal.

    \b
    signet tombstone lift m_k3v9x2ab7qd4fe
    """
    client.run("tombstone_lift", **options)


COMMANDS = [forget, recover, tombstone]
