"""MCP for a remote caller: the tools that its token allows, and no vault or identity file."""

from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from starlette.concurrency import run_in_threadpool

from signet_mcp import __version__
from signet_mcp.errors import SignetError
from signet_mcp.server.arguments import without_placeholders
from signet_mcp.server.http.client import RemoteClient
from signet_mcp.server.offer import Offer
from signet_mcp.templates import render

Context = ServerRequestContext[Any]


def remote_server(offer: Offer) -> Server[Any]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        listing = await run_in_threadpool(_client(context).call, "remote_operations")
        tools = [t for t in offer.entries("tools") if t["name"] in listing.result["operations"]]
        return types.ListToolsResult.model_validate({"tools": tools})

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        schemas = {tool["name"]: tool["inputSchema"] for tool in offer.entries("tools")}
        try:
            if params.name not in schemas:
                raise SignetError(f"{params.name[:80]!r} is not a tool. List them to see what is.")
            arguments = without_placeholders(params.arguments or {}, schemas[params.name])
            answer = await run_in_threadpool(_client(context).call, params.name, arguments)
        except SignetError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        content: list[types.ContentBlock] = [types.TextContent(text=answer.text)]
        return types.CallToolResult(content=content, structured_content=answer.result)

    return Server(
        "signet",
        version=__version__,
        instructions=render("instructions"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _client(context: Context) -> RemoteClient:
    assert context.request is not None
    client: RemoteClient = context.request.state.client
    return client
