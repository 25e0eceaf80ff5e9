"""Write docs/reference/ from the code: `.venv/bin/python -m scripts.reference`."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from signet_mcp.cli.app import signet
from signet_mcp.server import resources
from signet_mcp.server.offer import RECORDED
from signet_mcp.settings import Settings
from signet_mcp.toolsets import DEFAULT_TOOLSETS, TOOLSETS

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
GENERATED = "<!-- Written by scripts/reference.py. -->"
COMMON_OPTIONS = ("workspace", "agent", "as_json")

COMMANDS_PREFACE = """\
Exit status is 0 on success, 1 on a failure or refusal (one line on stderr), and 2 on wrong usage.
`hook` always exits 0. Commands ask questions only at a terminal.

Most take `--workspace DIR` (default: `$SIGNET_WORKSPACE`, `$SIGNET_PATH`, else `~/.agents`),
`--agent NAME` (default: `$SIGNET_AGENT_ID`, else `default`) and `--json`, which prints the matching
tool's structured result."""
TOOLS_PREFACE = """\
Every result comes as compact text and as structured content, each complete. A failure sets
`isError` and says what to do. An unknown argument is an error. `*` marks a required one.

Choose toolsets with `signet serve --tools` or the `server.tools` setting. `secrets` also appears
once the vault holds something."""
SETTINGS_PREFACE = """\
These live in `signet.toml` in the workspace, and apply as soon as it is saved.
`signet config set KEY VALUE` changes one and keeps your comments."""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if rows else ""


def toolset(name: str) -> dict:
    return json.loads((RECORDED / f"{name}.json").read_text(encoding="utf-8"))


def commands(group: click.Group = signet, path: str = "") -> Iterator[tuple[str, click.Command]]:
    for name, command in sorted(group.commands.items()):
        is_group = isinstance(command, click.Group)
        if not is_group or command.invoke_without_command:
            yield f"{path}{name}", command
        if is_group:
            yield from commands(command, f"{path}{name} ")


def settings(model: type[BaseModel] = Settings, path: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if inspect.isclass(field.annotation) and issubclass(field.annotation, BaseModel):
            yield from settings(field.annotation, f"{path}{name}.")
        else:
            yield f"{path}{name}", field


def commands_page() -> Iterator[str]:
    yield from ("# Commands", COMMANDS_PREFACE)
    for name, command in commands():
        context = click.Context(command)
        usage = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        prose, _, examples = inspect.cleandoc(command.help or "").partition("\b\n")
        yield from (f"## {' '.join(['signet', name, *usage])}", prose.strip())
        yield f"```sh\n{examples}\n```" if examples else ""
        own = (option for option in command.params if option.name not in COMMON_OPTIONS)
        records = filter(None, (option.get_help_record(context) for option in own))
        yield table(["Option", ""], [[f"`{flags}`", text] for flags, text in records])


def type_of(schema: dict) -> str:
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {type_of(schema['items'])}"
    if "properties" in schema:
        return f"`{{{', '.join(schema['properties'])}}}`"
    return schema.get("type", "any")


def argument_row(name: str, schema: dict, is_required: bool) -> list[str]:
    default = f" Default: {schema['default']}." if "default" in schema else ""
    return [
        f"`{name}`" + "*" * is_required,
        type_of(schema),
        schema.get("description", "") + default,
    ]


def tools_page() -> Iterator[str]:
    yield from ("# MCP tools, prompts and resources", TOOLS_PREFACE)
    for name in TOOLSETS:
        yield f"## Toolset `{name}`" + " (on by default)" * (name in DEFAULT_TOOLSETS)
        for tool in toolset(name)["tools"]:
            schema = tool["inputSchema"]
            yield from (f"### {tool['name']}", tool["description"])
            rows = [
                argument_row(argument, each, argument in schema.get("required", ()))
                for argument, each in schema.get("properties", {}).items()
            ]
            yield table(["Argument", "Type", ""], rows)
    prompts = [
        [f"`{each['name']}`", ", ".join(a["name"] for a in each["arguments"]), each["description"]]
        for name in TOOLSETS
        for each in toolset(name)["prompts"]
    ]
    yield from ("## Prompts", table(["Prompt", "Arguments", ""], prompts), "## Resources")
    listed = [*resources.LISTED, *resources.LISTED_TEMPLATES]
    yield "\n".join(f"- `{each.get('uri') or each['uriTemplate']}`" for each in listed)


def settings_page() -> Iterator[str]:
    rows = []
    for key, field in settings():
        default = field.get_default(call_default_factory=True)
        shown = "" if default in (None, {}) else f"`{json.dumps(default)}`"
        rows.append([f"`{key}`", shown, field.description or ""])
    yield from ("# Settings", SETTINGS_PREFACE, table(["Key", "Default", ""], rows))


def pages() -> dict[str, str]:
    parts = {"commands": commands_page(), "tools": tools_page(), "settings": settings_page()}
    return {
        f"{name}.md": "\n\n".join(filter(None, [GENERATED, *page])) + "\n"
        for name, page in parts.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text, encoding="utf-8")
