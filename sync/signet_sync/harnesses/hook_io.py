"""What a harness sends a hook, and what it wants back. Imports the standard library only."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

HookTable = Mapping[str, Any]
"""A descriptor's `[hook]` table."""

EVENTS: tuple[str, ...] = (
    "session-start",
    "user-prompt-submit",
    "pre-compaction",
    "checkpoint",
    "session-end",
    "pre-tool",
    "post-tool",
)


class HookInput(NamedTuple):
    """A payload in Signet's terms. What the harness did not send is empty."""

    session: str = ""
    cwd: str = ""
    prompt: str = ""
    source: str = ""
    transcript: str = ""


class ToolCall(NamedTuple):
    name: str
    arguments: object
    result: object  # None before the call has run.


def descriptor_folder() -> Path:
    package = Path(__file__).parent.parent
    installed = package / "harness_configs"
    return installed if installed.is_dir() else package.parent.parent / "harness_configs"


def harness_names() -> list[str]:
    return sorted(path.stem for path in descriptor_folder().glob("*.toml"))


def read_descriptor(harness: str) -> dict[str, Any]:
    return tomllib.loads((descriptor_folder() / f"{harness}.toml").read_text(encoding="utf-8"))


def hook_table(harness: str) -> HookTable:
    """The named harness's table: empty if it is unknown or has no hooks."""
    return read_descriptor(harness).get("hook", {}) if harness in harness_names() else {}


def read_payload(table: HookTable, payload: object) -> HookInput:
    """Pick the fields out of a decoded payload, whatever shape it has."""
    if not isinstance(payload, dict):
        return HookInput()
    sent = {name: payload.get(key) for name, key in table.get("fields", {}).items()}
    if isinstance(folders := sent.get("cwd"), list):  # An editor's window may have several.
        sent["cwd"] = next(iter(folders), "")
    return HookInput(**{name: _text(value) for name, value in sent.items()})


def read_call(table: HookTable, payload: object) -> ToolCall:
    """The tool call that a `pre-tool` or `post-tool` payload is about."""
    fields, sent = table.get("tool_fields", {}), payload if isinstance(payload, dict) else {}
    results = (sent.get(key) for key in fields.get("result", ()))
    return ToolCall(
        _text(sent.get(fields.get("name"))),
        sent.get(fields.get("arguments")),
        next(filter(None, results), None),
    )


def injects(table: HookTable, event: str) -> bool:
    """Whether a reply to `event` reaches the model.

    Where a reply to `session-start` does not, start context belongs with the next prompt.
    """
    return event in table.get("replies", {})


def shape_reply(table: HookTable, event: str, text: str) -> str:
    """What to write on stdout so that `text` reaches the model; empty if nothing should.

    For the event `deny`, it also stops the tool call.
    """
    if not text or not injects(table, event):
        return ""
    fitted = text.encode(errors="replace")[: table["cap"]].decode(errors="ignore")
    shape = table["replies"][event]
    if isinstance(shape, str):
        return shape.replace("{text}", fitted)
    return json.dumps(shape).replace('"{text}"', json.dumps(fitted))


def _text(value: object) -> str:
    if isinstance(value, list):
        texts = (part.get("text") for part in value if isinstance(part, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return value if isinstance(value, str) else ""
