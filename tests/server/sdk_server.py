"""Signet's handlers behind the SDK's own stdio server, for `signet serve` to be compared with."""

import asyncio

from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from signet_mcp import __version__
from signet_mcp.server.handlers import Handlers
from signet_mcp.server.jsonrpc import RESOURCE_NOT_FOUND, ProtocolError
from signet_mcp.server.offer import Offer
from signet_mcp.templates import render
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import Workspace


def forward(result, handle):
    async def handler(context, params):
        try:
            return result.model_validate(await asyncio.to_thread(handle, params))
        except ProtocolError as error:
            is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
            is_retired = is_modern and error.code == RESOURCE_NOT_FOUND
            raise MCPError(
                types.INVALID_PARAMS if is_retired else error.code, str(error)
            ) from error

    return handler


async def main():
    workspace = Workspace.locate()
    our = Handlers(LeaderClient(workspace, "default"), Offer(workspace, ["all"]))
    server = Server(
        "signet",
        version=__version__,
        instructions=render("instructions"),
        on_list_tools=forward(types.ListToolsResult, lambda _: our.list_tools()),
        on_list_prompts=forward(types.ListPromptsResult, lambda _: our.list_prompts()),
        on_list_resources=forward(types.ListResourcesResult, lambda _: our.list_resources()),
        on_list_resource_templates=forward(
            types.ListResourceTemplatesResult, lambda _: our.list_resource_templates()
        ),
        on_call_tool=forward(
            types.CallToolResult, lambda ask: our.call_tool(ask.name, ask.arguments or {})
        ),
        on_get_prompt=forward(
            types.GetPromptResult, lambda ask: our.get_prompt(ask.name, ask.arguments or {})
        ),
        on_read_resource=forward(
            types.ReadResourceResult, lambda ask: our.read_resource(str(ask.uri))
        ),
        on_subscribe_resource=forward(types.EmptyResult, lambda _: {}),
        on_unsubscribe_resource=forward(types.EmptyResult, lambda _: {}),
        on_subscriptions_listen=ListenHandler(InMemorySubscriptionBus()),
    )
    notices = NotificationOptions(prompts_changed=True, tools_changed=True)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options(notices))


if __name__ == "__main__":
    asyncio.run(main())
