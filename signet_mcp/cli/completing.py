"""What a shell is offered for the values of arguments and options."""

from pathlib import Path

import click

from signet_sync.harnesses.hook_io import harness_names

# These check nothing: a missing file is a failure with advice, not wrong usage.
PATH = click.Path(readable=False, path_type=Path)
PATH_TEXT = click.Path(readable=False)


def harnesses(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in harness_names() if name.startswith(typed)]


def setting_keys(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from signet_mcp.settings_file import default_values  # Other commands need no pydantic.

    return [key for key in default_values() if key.startswith(typed)]
