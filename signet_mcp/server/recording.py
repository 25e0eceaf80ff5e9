"""Writing `recorded/`: each toolset's definitions, and the SDK's replies to opening requests."""

import asyncio
import inspect
import json
import queue
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from signet_mcp import __version__
from signet_mcp.core.feature import Prompt, Tool
from signet_mcp.leader.registry import FEATURES
from signet_mcp.schema import Request
from signet_mcp.server import opening
from signet_mcp.server.arguments import ANY
from signet_mcp.server.offer import Offer
from signet_mcp.server.opening import Message
from signet_mcp.server.sdk import serve_lines
from signet_mcp.templates import render
from signet_mcp.toolsets import TOOLSETS
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import DEFAULT_AGENT, Workspace

REVISIONS = (*HANDSHAKE_PROTOCOL_VERSIONS, *MODERN_PROTOCOL_VERSIONS)
LISTINGS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
# Far above any ordinary call, so not worth a model's tokens. An error names each.
UNLISTED_LIMITS = ("maxLength", "maxItems", "maxProperties")
# Listing touches no workspace.
NOWHERE = Workspace(Path("/nonexistent"))


def recorded_files() -> dict[str, str]:
    """File name -> what it should hold."""
    files = {name: json.dumps(_toolset(name), indent=1) for name in TOOLSETS}
    replies = json.dumps({revision: _opening(revision) for revision in REVISIONS}, indent=1)
    slots = {opening.VERSION_SLOT: __version__, opening.INSTRUCTIONS_SLOT: render("instructions")}
    for slot, value in slots.items():
        replies = replies.replace(json.dumps(value), json.dumps(slot))
    return {f"{name}.json": f"{text}\n" for name, text in (files | {"opening": replies}).items()}


def opening_requests(revision: str) -> list[Message]:
    client = {"name": "recorder", "version": "1"}
    if revision in MODERN_PROTOCOL_VERSIONS:
        meta = {opening.VERSION_KEY: revision, opening.CAPABILITIES_KEY: {}}
        calls = [(method, {"_meta": meta}) for method in ("server/discover", *LISTINGS)]
    else:
        hello: Any = {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
        calls = [("initialize", hello), *((method, {}) for method in ("ping", *LISTINGS))]
    return [
        {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        for number, (method, params) in enumerate(calls)
    ]


def sdk_replies(requests: Sequence[Message], offer: Offer) -> list[Message]:
    answered: queue.SimpleQueue[str] = queue.SimpleQueue()
    replies = []

    def one_at_a_time() -> Iterator[str]:
        for request in requests:
            yield json.dumps(request)
            replies.append(json.loads(answered.get()))

    leader = LeaderClient(NOWHERE, DEFAULT_AGENT)
    asyncio.run(serve_lines(one_at_a_time(), answered.put, leader, offer))
    return replies


def _opening(revision: str) -> dict[str, Message]:
    requests = opening_requests(revision)
    replies = sdk_replies(requests, Offer(NOWHERE, chosen=[]))
    return {ask["method"]: reply["result"] for ask, reply in zip(requests, replies, strict=True)}


def _toolset(name: str) -> dict[str, list[Message]]:
    return {
        "tools": [_tool(t) for feature in FEATURES for t in feature.tools if t.toolset == name],
        "prompts": [_prompt(p) for each in FEATURES for p in each.prompts if p.toolset == name],
    }


def _tool(tool: Tool) -> Message:
    schema = tool.operation.request.model_json_schema()
    hints = {"readOnlyHint": tool.read_only, "openWorldHint": tool.open_world}
    if not tool.read_only:
        hints |= {"destructiveHint": tool.destructive, "idempotentHint": tool.idempotent}
    return {
        "name": tool.operation.name,
        "description": _description(tool.operation.request),
        "inputSchema": _plain(schema, schema.get("$defs", {})),
        "annotations": hints,
    }


def _prompt(prompt: Prompt) -> Message:
    fields = prompt.operation.request.model_fields
    return {
        "name": prompt.operation.name.removeprefix("prompt_"),
        "description": _description(prompt.operation.request),
        "arguments": [
            {"name": name, "description": field.description, "required": field.is_required()}
            for name, field in fields.items()
        ],
    }


def _description(request: type[Request]) -> str:
    return " ".join((inspect.getdoc(request) or "").split())


def _plain(schema: Message, definitions: Message) -> Message:
    """No references, titles or nullable unions: they cost tokens, and some models refuse them."""
    schema = dict(schema)
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        del schema["anyOf"]
        schema = choices[0] | schema
    is_model = "properties" in schema
    if reference := schema.pop("$ref", None):
        return _plain(definitions[reference.rpartition("/")[2]], definitions) | _plain(schema, {})
    for key in (
        "title",
        "$defs",
        "propertyNames",
        *UNLISTED_LIMITS,
        *(["description"] if is_model else []),
    ):
        schema.pop(key, None)
    if not schema.get("default"):
        schema.pop("default", None)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _plain(schema[key], definitions)
    if is_model:
        fields = schema["properties"].items()
        schema["properties"] = {name: _plain(field, definitions) for name, field in fields}
        for name, field in schema["properties"].items():
            if (
                "enum" in field
                and "default" not in field
                and name not in schema.get("required", ())
            ):
                field["enum"] = list(dict.fromkeys([*field["enum"], ANY]))
    return schema
