"""Writing `recorded/`: each toolset's definitions, from its operations."""

import inspect
import json

from signet_mcp.core.feature import Prompt, Tool
from signet_mcp.leader.registry import FEATURES
from signet_mcp.schema import Request
from signet_mcp.server.arguments import ANY
from signet_mcp.server.jsonrpc import Message
from signet_mcp.toolsets import TOOLSETS

# Far above any ordinary call, so not worth a model's tokens. An error names each.
UNLISTED_LIMITS = ("maxLength", "maxItems", "maxProperties")


def recorded_files() -> dict[str, str]:
    """File name -> what it should hold."""
    return {f"{name}.json": json.dumps(_toolset(name), indent=1) + "\n" for name in TOOLSETS}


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
