"""The MCP SDK's server, and running it over lines of text."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, cast

from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server

from signet_mcp import __version__
from signet_mcp.server.changes import Changes
from signet_mcp.server.handlers import Handlers
from signet_mcp.server.offer import Offer
from signet_mcp.server.wire import Wire
from signet_mcp.templates import render
from signet_mcp.transport.client import LeaderClient


def serve_wire(wire: Wire, leader: LeaderClient, offer: Offer) -> None:
    # Not asyncio.run, which would wait for calls that are still blocked on the leader.
    serving = serve_lines(wire.hand_over(), wire.send_from_sdk, leader, offer)
    asyncio.new_event_loop().run_until_complete(serving)


async def serve_lines(
    lines: Iterable[str], send: Callable[[str], None], leader: LeaderClient, offer: Offer
) -> None:
    changes = Changes(leader, offer)
    server = _server(Handlers(leader, offer), changes)
    notices = NotificationOptions(prompts_changed=True, tools_changed=True)
    watching = asyncio.create_task(changes.watch())
    stream = cast(Any, _Stream(lines, send))
    try:
        async with stdio_server(stream, stream) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options(notices))
    finally:
        watching.cancel()


def _server(handlers: Handlers, changes: Changes) -> Server[Any]:
    server: Server[Any] = Server(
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
        on_subscribe_resource=changes.subscribe,
        on_unsubscribe_resource=changes.unsubscribe,
        on_subscriptions_listen=changes.listen,
    )
    server.middleware.append(changes.note_session)
    return server


class _Stream:
    """As much of an async text file as the SDK's stdio transport uses."""

    def __init__(self, lines: Iterable[str], send: Callable[[str], None]) -> None:
        self._lines = lines
        self._send = send

    async def __aiter__(self) -> AsyncIterator[str]:
        loop, waiting = asyncio.get_running_loop(), asyncio.Queue[str | None]()

        def pump() -> None:
            for line in self._lines:
                loop.call_soon_threadsafe(waiting.put_nowait, line)
            loop.call_soon_threadsafe(waiting.put_nowait, None)

        threading.Thread(target=pump, daemon=True).start()
        while (line := await waiting.get()) is not None:
            yield line

    async def write(self, line: str) -> None:
        self._send(line)

    async def flush(self) -> None:
        pass
