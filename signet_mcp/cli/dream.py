"""`signet dream`."""

import time
import uuid

import click

from signet_mcp.cli.common import CliClient, pass_client
from signet_mcp.errors import SignetError

PROGRESS_SECONDS = 10


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would be read. Write and send nothing.")
@click.option("--history", is_flag=True, help="Send imported history to the model too.")
@click.option("--retry", is_flag=True, help="Try again what the model kept failing on.")
@click.option("--log", is_flag=True, help="Show what the latest passes did.")
@click.option("--rebuild", is_flag=True, help="Replay the graph's log. No dreamer runs.")
@pass_client
def dream(
    client: CliClient, dry_run: bool, history: bool, retry: bool, log: bool, rebuild: bool
) -> None:
    """Turn new evidence into claims now, until the backlog or the day's budget is spent.

    \b
    signet dream
    signet dream --dry-run --history
    signet dream --log
    """
    if dry_run + retry + log + rebuild > 1 or (history and (log or rebuild)):
        raise click.UsageError("Those options do not go together. Give them one at a time.")
    if rebuild:
        client.run("knowledge_rebuild")
    elif log:
        client.run("dream_log")
    elif dry_run:
        client.run("dream_preview", history=history, timeout=600)
    else:
        _run(client, run=uuid.uuid4().hex, history=history, retry=retry)


def _run(client: CliClient, **request: str | bool) -> None:
    shown_at = time.monotonic()
    while (answer := client.call("dream", timeout=60, **request)).result["ending"] == "unfinished":
        if time.monotonic() - shown_at > PROGRESS_SECONDS:
            client.say(answer.text)
            shown_at = time.monotonic()
    if answer.result["ending"] == "outage":
        raise SignetError(answer.result["problem"])
    client.show(*answer)


COMMANDS = [dream]
