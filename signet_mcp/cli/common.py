"""What every command shares: options, the leader client, output, progress and completion."""

import functools
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from signet_mcp.errors import FAR_TOO_LARGE, NOT_UNICODE, SignetError
from signet_mcp.text import decode_text, printable
from signet_mcp.transport.client import DEADLINE_SECONDS, Answer, LeaderClient
from signet_mcp.workspace import Workspace, agent_name
from signet_sync.harnesses.hook_io import harness_names

# More than any limit, so that an endless pipe is refused rather than read into memory.
MOST_INPUT_BYTES = 4 * 1024 * 1024

workspace_option = click.option(
    "--workspace", metavar="DIR", help="Default: $SIGNET_WORKSPACE, else ~/.agents."
)
agent_option = click.option(
    "--agent", metavar="NAME", help="Act as this agent. Default: $SIGNET_AGENT_ID, else default."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


class CliClient:
    def __init__(self, workspace: str | None, agent: str | None, as_json: bool) -> None:
        self.workspace = Workspace.locate(workspace)
        self.as_json = as_json
        # Agents run commands too, but through pipes.
        self.is_person = os.isatty(0) or os.isatty(2)
        self.leader = LeaderClient(self.workspace, agent_name(agent), person=self.is_person)

    @property
    def can_ask(self) -> bool:
        return os.isatty(0) and not self.as_json

    def call(
        self, operation: str, /, *, timeout: float = DEADLINE_SECONDS, **arguments: Any
    ) -> Answer:
        """Options that were not given are left out, so that the operation's defaults apply."""
        given = {k: _from_locale(v) for k, v in arguments.items() if v is not None and v != ()}
        return self.leader.call(operation, given, timeout=timeout)

    def run(self, operation: str, /, **arguments: Any) -> None:
        self.show(*self.call(operation, **arguments))

    def show(self, result: dict[str, Any], text: str) -> None:
        click.echo(json.dumps(result, indent=2) if self.as_json else printable(text))

    def say(self, text: str) -> None:
        """Progress and advice, which must not mix with a result."""
        click.echo(printable(text), err=True)


def pass_client(command: Callable[..., None]) -> Callable[..., None]:
    """Add the common options to a command, and pass it a `CliClient` first."""

    @functools.wraps(command)
    def with_door(workspace: str | None, agent: str | None, as_json: bool, **options: Any) -> None:
        command(CliClient(workspace or outer_workspace(), agent, as_json), **options)

    # Click lists options in the reverse of this order, and these belong after the command's own.
    own = with_door.__dict__.pop("__click_params__", [])
    decorated = json_option(agent_option(workspace_option(with_door)))
    decorated.__dict__["__click_params__"] += own
    return decorated


def outer_workspace() -> str | None:
    """A `--workspace` that stood before the command's name."""
    named: str | None = click.get_current_context().find_root().params.get("workspace")
    return named


def text_or_stdin(text: str) -> str:
    if text != "-":
        return text
    data = sys.stdin.buffer.read(MOST_INPUT_BYTES + 1)
    if len(data) > MOST_INPUT_BYTES:
        raise SignetError(FAR_TOO_LARGE)
    try:
        return decode_text(data)
    except UnicodeError as error:
        raise SignetError(NOT_UNICODE) from error


def _from_locale(value: Any) -> Any:
    """Under an ASCII locale, Python hands over UTF-8 arguments as escaped bytes."""
    if isinstance(value, list | tuple):
        return [_from_locale(item) for item in value]
    if isinstance(value, str):
        try:
            return value.encode("utf-8", "surrogateescape").decode()
        except UnicodeError:
            pass  # The leader refuses it, and says why.
    return value


QUIET_SECONDS = 5


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """One line that is redrawn at a terminal; elsewhere, a line every few seconds."""
    shown_at = time.monotonic()
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    redraws = sys.stderr.isatty() and not is_plain

    def show(line: str) -> None:
        nonlocal shown_at
        line = printable(line)
        if redraws:
            click.echo(f"\r{line}\x1b[K", err=True, nl=False)
        elif time.monotonic() - shown_at > QUIET_SECONDS:
            click.echo(line, err=True)
            shown_at = time.monotonic()

    try:
        yield show
    finally:
        if redraws:
            click.echo("\r\x1b[K", err=True, nl=False)


# These check nothing: a missing file is a failure with advice, not wrong usage.
PATH = click.Path(readable=False, path_type=Path)
PATH_TEXT = click.Path(readable=False)


def harnesses(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in harness_names() if name.startswith(typed)]


def setting_keys(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from signet_mcp.settings_file import default_values  # Other commands need no pydantic.

    return [key for key in default_values() if key.startswith(typed)]
