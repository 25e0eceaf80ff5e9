"""What every request passes before it is parsed: Host, Origin, its token, and its limits."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signet_mcp.server.http.client import Refusal, RemoteClient, unauthorized
from signet_mcp.server.http.listener import Listener, is_loopback, split_host
from signet_mcp.settings import ServerSettings
from signet_mcp.transport.remote import CALL_PATH, TOKEN_FORMAT, token_hash

# For each token. They bound the memory and the threads that one caller can hold.
MOST_RUNNING = 8
MOST_WAITING = 64
UPLOAD_SECONDS = 30
PROXY_HEADERS = ("forwarded", "x-forwarded", "x-real-ip", "via", "cf-connecting-ip")
SERVER_ERROR = -32000


class Allowance:
    """One token's share of the server: a bucket that holds a minute's requests, and its slots."""

    def __init__(self, per_minute: int, now: float) -> None:
        self._per_minute = per_minute
        self._left, self._counted_at = float(per_minute), now
        self._slots = asyncio.Semaphore(MOST_RUNNING)
        self._under_way = 0

    def spend(self, now: float) -> None:
        earned = (now - self._counted_at) * self._per_minute / 60
        self._left, self._counted_at = min(self._left + earned, self._per_minute), now
        if self._left < 1:
            wait = math.ceil((1 - self._left) * 60 / self._per_minute)
            raise _too_many(f"{self._per_minute} requests a minute", wait)
        self._left -= 1

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        if self._under_way >= MOST_RUNNING + MOST_WAITING:
            raise _too_many(f"{self._under_way} requests at once", 1)
        self.spend(time.monotonic())
        self._under_way += 1
        try:
            async with self._slots:
                yield
        finally:
            self._under_way -= 1


def _too_many(limit: str, seconds: int) -> Refusal:
    message = f"This token is over its limit of {limit}. Try again in {seconds} s."
    return Refusal(429, message, {"Retry-After": str(seconds)})


class Guard:
    """It leaves the caller's `RemoteClient` in the request's state, as `client`."""

    def __init__(
        self, app: ASGIApp, listener: Listener, limits: ServerSettings, base: RemoteClient
    ) -> None:
        self._app = app
        self._listener = listener
        self._limits = limits
        self._base = base
        # Only for tokens that the leader has accepted, so that strangers cannot make it grow.
        self._allowances: dict[str, Allowance] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        with suppress(ClientDisconnect):
            try:
                await self._serve(request, send)
            except Refusal as refusal:
                await _response(request, refusal)(scope, receive, send)

    async def _serve(self, request: Request, send: Send) -> None:
        self._check_address(request)
        client = self._client(request)
        if client.token_hash not in self._allowances:
            await run_in_threadpool(client.call, "whoami")
            fresh = Allowance(self._limits.requests_per_minute, time.monotonic())
            self._allowances.setdefault(client.token_hash, fresh)
        try:
            async with self._allowances[client.token_hash].slot():
                for message in await self._reply(request, client):
                    await send(message)
        except Refusal as refusal:
            if refusal.status == 401:  # Its next request is refused unread.
                self._allowances.pop(client.token_hash, None)
            raise

    async def _reply(self, request: Request, client: RemoteClient) -> list[Message]:
        """Held back until the token is known to be good still, which most calls show in passing."""
        unread: list[Message] = [{"type": "http.request", "body": await self._body(request)}]
        reply: list[Message] = []

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def hold(message: Message) -> None:
            reply.append(message)

        request.state.client = replace(
            client,
            project=_header(request, "signet-project"),
            harness=_header(request, "signet-harness") or client.harness,
            checked=(checked := threading.Event()),
        )
        await self._app(request.scope, receive, hold)
        if not checked.is_set():  # The SDK answered by itself, or put a 401 in its own words.
            await run_in_threadpool(client.call, "whoami")
        return reply

    def _check_address(self, request: Request) -> None:
        host = request.headers.get("host", "")
        if not self._listener.allows_host(host, request.scope["server"][0]):
            raise Refusal(
                421, "This server does not go by that Host. Its owner can add it with --allow-host."
            )
        origins = request.headers.getlist("origin")
        if not all(self._listener.allows_origin(origin, host) for origin in origins):
            raise Refusal(
                403, "That Origin is refused. The server's owner can add it with --allow-origin."
            )

    def _client(self, request: Request) -> RemoteClient:
        given = request.headers.getlist("authorization")
        if not given and self._base.local_agent and _is_from_this_machine(request):
            return self._base
        if not given:
            raise unauthorized("This needs a token. Send `Authorization: Bearer TOKEN`.", None)
        scheme, _, token = given[0].partition(" ")
        if given[1:] or scheme.lower() != "bearer" or not TOKEN_FORMAT.fullmatch(token.strip()):
            raise unauthorized(
                "That is not a Signet token. Send `Authorization: Bearer sig_sk_…`, "
                "and check that any variable in it is set."
            )
        return replace(self._base, token_hash=token_hash(token.strip()), local_agent=None)

    async def _body(self, request: Request) -> bytes:
        limit, body = self._limits.max_request_bytes, bytearray()
        too_large = Refusal(413, f"The request is over {limit:,} bytes. Shorten or split it.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limit:
                        raise too_large
        except TimeoutError as error:
            raise Refusal(408, f"The request took over {UPLOAD_SECONDS} s to arrive.") from error
        return bytes(body)


def _is_from_this_machine(request: Request) -> bool:
    """A proxy connects from loopback too. It shows by its headers, or by the Host that it keeps."""
    host, _ = split_host(request.headers["host"]) or ("", None)
    is_forwarded = any(name.startswith(PROXY_HEADERS) for name in request.headers)
    peer = request.client.host if request.client else ""
    return is_loopback(peer) and is_loopback(host) and not is_forwarded


def _header(request: Request, name: str) -> str | None:
    text = request.headers.get(name, "").strip()
    with suppress(UnicodeError):  # Some clients send UTF-8, and others Latin-1.
        text = text.encode("latin-1").decode()
    return text or None


def _response(request: Request, refusal: Refusal) -> Response:
    if request.scope["path"].endswith(CALL_PATH):
        return JSONResponse({"error": str(refusal)}, refusal.status, refusal.headers)
    error = {"code": SERVER_ERROR, "message": str(refusal)}
    body = {"jsonrpc": "2.0", "id": None, "error": error}
    return JSONResponse(body, refusal.status, refusal.headers)
