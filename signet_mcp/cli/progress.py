"""Showing that long work is moving."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from signet_mcp.text import printable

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
