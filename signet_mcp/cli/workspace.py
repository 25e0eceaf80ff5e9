"""Commands that run, inspect and configure a workspace."""

import json
import threading
import time
from collections.abc import Iterator
from typing import Any

import click

from signet_mcp.cli import common
from signet_mcp.cli.common import (
    CliClient,
    pass_client,
)
from signet_mcp.errors import SignetError
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.stop import stop_leader


@click.command()
@pass_client
def status(client: CliClient) -> None:
    """Show what is stored, what is pending, and anything degraded.

    \b
    signet status
    signet status --json
    """
    client.run("status")


@click.command()
@pass_client
def stop(client: CliClient) -> None:
    """End the leader, even a hung one. The next call starts another.

    \b
    signet stop
    """
    pid = stop_leader(client.workspace)
    outcome = f"Stopped the leader (pid {pid})" if pid else "No leader is running"
    client.show({"stopped": pid is not None, "pid": pid}, outcome)


@click.group()
def config() -> None:
    """Read and change signet.toml. Changes apply at once.

    \b
    signet config get
    signet config set frozen true
    """


@config.command("get")
@click.argument("key", default="", shell_complete=common.setting_keys)
@pass_client
def get_setting(client: CliClient, key: str) -> None:
    """Show one setting, a section, or all of them.

    \b
    signet config get leader.idle_exit_seconds
    """
    from signet_mcp.settings_file import SettingsFile  # Other commands need no pydantic.

    values = SettingsFile(client.workspace.settings_file).values(key)
    if key in values:
        client.show({"key": key, "value": values[key]}, _plain(values[key]))
    else:
        client.show(
            values, "\n".join(f"{name} = {_plain(value)}" for name, value in values.items())
        )


@config.command("set")
@click.argument("key", shell_complete=common.setting_keys)
@click.argument("value")
@pass_client
def set_setting(client: CliClient, key: str, value: str) -> None:
    """Change one setting.

    \b
    signet config set frozen true
    """
    from signet_mcp.settings_file import SettingsFile

    client.workspace.create()
    written = SettingsFile(client.workspace.settings_file).set_from_text(key, value)
    client.show({"key": key, "value": written}, f"{key} = {_plain(written)}")


def _plain(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


COMMANDS = [status, stop, config]


POLL_SECONDS = 1.0


def follow_sidecar(leader: LeaderClient) -> Iterator[dict[str, Any]]:
    """What the sidecar does, until the workspace is gone. Asking also replaces a dead leader."""
    after, fault = time.time(), ""
    leader.call("sidecar_events")  # A workspace that is broken from the start is an error.
    threading.Thread(target=leader.stay_attached, daemon=True).start()
    yield {"at": after, "event": f"Watching {leader.workspace.root}"}
    while leader.workspace.memory.is_dir():
        try:
            for event in leader.call("sidecar_events", {"after": after}).result["events"]:
                after = event["at"]
                yield event
            fault = ""
        except SignetError as error:
            if fault != (fault := str(error)):
                yield {"at": time.time(), "event": fault}
        time.sleep(POLL_SECONDS)
