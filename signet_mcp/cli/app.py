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

# As `--help` lists them: by what a person wants to do, with the daily ones first.
SECTIONS = {
    "Every day": "recall remember rules sessions why stats dashboard",
    "Read and correct memories": "list show edit history feedback forget recover review",
    "Set up and check": "setup connect disconnect doctor status context config stop",
    "Bring in and take out": "import source export backup restore sync",
    "Share, and keep apart": "project agent message token secret",
    "Look deeper": "knowledge dream tombstone watch",
    "Run by a harness or a server": "serve hook",
}


class SectionedGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, names in SECTIONS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                for name in names.split()
            ]
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(
    cls=SectionedGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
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
