"""MCP for a remote caller: what its token allows, and no vault or identity file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from starlette.concurrency import run_in_threadpool

from signet_mcp import __version__
from signet_mcp.errors import SignetError
from signet_mcp.server import resources
from signet_mcp.server.arguments import without_placeholders
from signet_mcp.server.http.client import Refusal, RemoteClient
from signet_mcp.server.jsonrpc import RESOURCE_NOT_FOUND
from signet_mcp.server.offer import Offer, is_in_toolset
from signet_mcp.server.revisions import MODERN_REVISION
from signet_mcp.templates import render
from signet_mcp.transport.client import Answer

Context = ServerRequestContext[Any]


def remote_server(offer: Offer) -> Server[Any]:
    handlers = RemoteHandlers(offer)
    return Server(
        "signet",
        version=__version__,
        instructions=render("instructions"),
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_resource_templates,
        on_read_resource=handlers.read_resource,
    )


class RemoteHandlers:
    """Listings are a courtesy: the leader checks each call, whatever was listed."""

    def __init__(self, offer: Offer) -> None:
        self._offer = offer

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        allowed = await _allowed(context)
        tools = [tool for tool in self._offer.entries("tools") if tool["name"] in allowed]
        return types.ListToolsResult.model_validate({"tools": tools})

    async def list_prompts(self, context: Context, params: object) -> types.ListPromptsResult:
        allowed = await _allowed(context)
        prompts = [p for p in self._offer.entries("prompts") if f"prompt_{p['name']}" in allowed]
        return types.ListPromptsResult.model_validate({"prompts": prompts})

    async def list_resources(self, context: Context, params: object) -> types.ListResourcesResult:
        may_ask = "status" in await _allowed(context)
        listed = [each for each in resources.LISTED if may_ask and each["uri"] == resources.STATUS]
        return types.ListResourcesResult.model_validate({"resources": listed})

    async def list_resource_templates(
        self, context: Context, params: object
    ) -> types.ListResourceTemplatesResult:
        listed = {"resourceTemplates": resources.LISTED_TEMPLATES}
        return types.ListResourceTemplatesResult.model_validate(listed)

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        schema = self._offered("tools", params.name)["inputSchema"]
        try:
            arguments = without_placeholders(params.arguments or {}, schema)
            answer = await _call(context, params.name, arguments)
        except SignetError as error:
            # Also for too low a role: the model can read this, and a 403 starts a client's OAuth.
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        content: list[types.ContentBlock] = [types.TextContent(text=answer.text)]
        return types.CallToolResult(content=content, structured_content=answer.result)

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        self._offered("prompts", params.name)
        # Clients send an optional argument that was left blank as an empty string.
        meant = {name: value for name, value in (params.arguments or {}).items() if value.strip()}
        with _refusing_with(types.INVALID_PARAMS):
            answer = await _call(context, f"prompt_{params.name}", meant)
        message = types.PromptMessage(role="user", content=types.TextContent(text=answer.text))
        return types.GetPromptResult(messages=[message])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri, is_modern = str(params.uri), context.protocol_version == MODERN_REVISION
        with _refusing_with(types.INVALID_PARAMS if is_modern else RESOURCE_NOT_FOUND):
            text, mime_type = await _read(context, uri)
        contents = types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)
        return types.ReadResourceResult(contents=[contents])

    def _offered(self, kind: str, name: str) -> dict[str, Any]:
        for entry in self._offer.entries(kind):
            if entry["name"] == name and not is_in_toolset(name, "secrets"):
                return entry
        # The name is not repeated: this process cannot mask a vault value.
        message = f"That is not one of the {kind} here. List them to see what is."
        raise MCPError(types.INVALID_PARAMS, message)


async def _read(context: Context, uri: str) -> tuple[str, str]:
    """The text and its media type."""
    if uri == resources.STATUS:
        return json.dumps((await _call(context, "status")).result), resources.JSON
    for prefix, (argument, operation, _) in resources.TEMPLATES.items():
        if uri.startswith(prefix):
            answer = await _call(context, operation, {argument: unquote(uri.removeprefix(prefix))})
            return answer.text, resources.PLAIN
    raise Refusal(400, "The team's server has no such resource. List them to see what it has.")


async def _allowed(context: Context) -> list[str]:
    with _refusing_with(types.INVALID_PARAMS):
        return list((await _call(context, "remote_operations")).result["operations"])


async def _call(
    context: Context, operation: str, arguments: dict[str, Any] | None = None
) -> Answer:
    assert context.request is not None
    client: RemoteClient = context.request.state.client
    return await run_in_threadpool(client.call, operation, arguments)


@contextmanager
def _refusing_with(code: int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        is_failure = refusal.status >= 500
        raise MCPError(types.INTERNAL_ERROR if is_failure else code, str(refusal)) from refusal
