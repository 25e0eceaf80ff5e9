"""Telling a client that an identity file, or the list of tools, has changed."""

import time
from collections.abc import Callable
from pathlib import Path

from signet_mcp.server.jsonrpc import (
    INTERNAL_ERROR,
    Message,
    ProtocolError,
    RequestId,
    notification,
)
from signet_mcp.server.offer import Offer
from signet_mcp.server.resources import IDENTITY
from signet_mcp.transport.client import LeaderClient

# A few stat calls this often cost nothing, and work whether or not a leader is running.
POLL_SECONDS = 0.5
MAX_STREAMS = 1024
STREAM_KEY = "io.modelcontextprotocol/subscriptionId"


class Changes:
    """A handshake client hears on its session; a later one, on each stream that it opens."""

    def __init__(self, leader: LeaderClient, offer: Offer, send: Callable[[Message], None]) -> None:
        self._offer = offer
        self._send = send
        self._files = {
            uri: leader.workspace.identity_file(leader.agent, name)
            for uri, name in IDENTITY.items()
        }
        self._stamps = {uri: _stamp(path) for uri, path in self._files.items()}
        self._subscribed: set[str] = set()
        # The id of each `subscriptions/listen`, or None for the session -> what it wants to hear.
        self._streams: dict[RequestId | None, Message] = {}

    def open_session(self) -> None:
        lists = {"toolsListChanged": True, "promptsListChanged": True}
        self._streams[None] = lists | {"resourceSubscriptions": self._subscribed}

    def subscribe(self, uri: str) -> None:
        if uri in self._files:  # No other resource is ever announced.
            self._subscribed.add(uri)

    def unsubscribe(self, uri: str) -> None:
        self._subscribed.discard(uri)

    def open_stream(self, stream: RequestId, wanted: Message) -> None:
        if len(self._streams) >= MAX_STREAMS:
            raise ProtocolError(INTERNAL_ERROR, "Subscription limit reached")
        self._notify(stream, "subscriptions/acknowledged", notifications=wanted)
        uris = self._files.keys() & wanted.get("resourceSubscriptions", ())
        self._streams[stream] = wanted | {"resourceSubscriptions": uris}

    def close_stream(self, stream: RequestId) -> None:
        self._streams.pop(stream, None)

    def watch(self) -> None:
        """Never returns."""
        toolsets = self._offer.at_launch
        while True:
            time.sleep(POLL_SECONDS)
            for uri, path in self._files.items():
                if self._stamps[uri] != (stamp := _stamp(path)):
                    self._stamps[uri] = stamp
                    self._resource_changed(uri)
            if toolsets != (toolsets := self._offer.toolsets()):
                self._list_changed("tools")
                self._list_changed("prompts")

    def _resource_changed(self, uri: str) -> None:
        for stream, wanted in self._streams.copy().items():
            if uri in wanted["resourceSubscriptions"]:
                self._notify(stream, "resources/updated", uri=uri)

    def _list_changed(self, kind: str) -> None:
        for stream, wanted in self._streams.copy().items():
            if wanted.get(f"{kind}ListChanged"):
                self._notify(stream, f"{kind}/list_changed")

    def _notify(self, stream: RequestId | None, event: str, **params: object) -> None:
        if stream is not None:
            params["_meta"] = {STREAM_KEY: stream}
        self._send(notification(f"notifications/{event}", **params))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size
