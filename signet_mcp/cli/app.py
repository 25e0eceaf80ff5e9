"""The tree of commands, and the one place where a failure becomes an exit code."""

import io
import os
import sys

import click

from signet_mcp import __version__
from signet_mcp.cli import (
    context,
    dashboard,
    dream,
    forget,
    imports,
    knowledge,
    memory,
    messaging,
    review,
    rules,
    scope,
    secrets,
    sessions,
    setup,
    sources,
    team,
    transfer,
    workspace,
)
from signet_mcp.cli.common import workspace_option
from signet_mcp.errors import SignetError
from signet_mcp.text import printable
from signet_store.errors import StoreError
from signet_sync.errors import SyncError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="signet")
@workspace_option
def signet(workspace: str | None) -> None:
    """One local memory under every coding agent you use.

    \b
    signet setup
    signet remember "Staging deploys from the release branch"
    signet recall "how do we ship to staging?"
    """


for module in (
    context,
    dream,
    imports,
    forget,
    knowledge,
    memory,
    messaging,
    review,
    rules,
    scope,
    secrets,
    sessions,
    setup,
    sources,
    team,
    transfer,
    workspace,
    dashboard,
):
    for command in module.COMMANDS:
        signet.add_command(command)


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        signet(prog_name="signet")
    except (SignetError, StoreError, SyncError) as error:
        sys.exit(printable(" ".join(str(error).splitlines())))
    except OSError as error:  # Click has dealt with a closed pipe. This is a full disk, say.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python would try the output again.
        sys.exit(printable(f"{error}. Mend that, then try again."))
