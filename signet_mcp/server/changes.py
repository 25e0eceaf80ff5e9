"""Telling a client that an identity file, or the list of tools, has changed."""

import asyncio
from typing import Any

from mcp import types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import PromptsListChanged, ResourceUpdated, ToolsListChanged

from signet_mcp.server.handlers import Context
from signet_mcp.server.offer import Offer
from signet_mcp.server.resources import IDENTITY
from signet_mcp.transport.client import LeaderClient

# A few stat calls this often cost nothing, and work whether or not a leader is running.
POLL_SECONDS = 0.5


class Changes:
    """The protocol eras hear of changes differently: by a listen stream, or on the session."""

    def __init__(self, leader: LeaderClient, offer: Offer) -> None:
        self._offer = offer
        self._files = {
            uri: leader.workspace.identity_file(leader.agent, name)
            for uri, name in IDENTITY.items()
        }
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)
        self._session: ServerSession | None = None
        self._subscribed: set[str] = set()

    async def note_session(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        if ctx.method == "notifications/initialized":
            self._session = ctx.session
        return await call_next(ctx)

    async def subscribe(
        self, context: Context, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        self._subscribed.add(str(params.uri))
        return types.EmptyResult()

    async def unsubscribe(
        self, context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        self._subscribed.discard(str(params.uri))
        return types.EmptyResult()

    async def watch(self) -> None:
        stamps, toolsets = self._stamps(), self._offer.at_launch
        while True:
            await asyncio.sleep(POLL_SECONDS)
            before, stamps = stamps, self._stamps()
            for uri in stamps:
                if stamps[uri] != before[uri]:
                    await self._resource_changed(uri)
            if toolsets != (toolsets := self._offer.toolsets()):
                await self._lists_changed()

    def _stamps(self) -> dict[str, Any]:
        stamps: dict[str, Any] = dict.fromkeys(self._files)
        for uri, path in self._files.items():
            try:
                found = path.stat()
            except OSError:
                continue
            stamps[uri] = (found.st_mtime_ns, found.st_size)
        return stamps

    async def _resource_changed(self, uri: str) -> None:
        await self._bus.publish(ResourceUpdated(uri=uri))
        if self._session and uri in self._subscribed:
            await self._session.send_resource_updated(uri)

    async def _lists_changed(self) -> None:
        await self._bus.publish(ToolsListChanged())
        await self._bus.publish(PromptsListChanged())
        if self._session:
            await self._session.send_tool_list_changed()
            await self._session.send_prompt_list_changed()
