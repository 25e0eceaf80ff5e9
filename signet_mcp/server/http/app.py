"""`signet serve --http`: its two routes, and running them."""

import json
import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from pydantic import Field
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from signet_mcp.errors import SignetError
from signet_mcp.schema import Name, Request, Sentence, parse_request
from signet_mcp.server.http.client import Refusal, RemoteClient
from signet_mcp.server.http.guard import Guard
from signet_mcp.server.http.handlers import remote_server
from signet_mcp.server.http.listener import MCP_PATH, Listener
from signet_mcp.server.offer import Offer
from signet_mcp.settings_file import SettingsFile
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.remote import CALL_PATH, REMOTE_CWD
from signet_mcp.workspace import DEFAULT_AGENT, Workspace

# Longer than a client or a proxy keeps an idle connection, so that none closes under a request.
KEEP_ALIVE_SECONDS = 130
DRAIN_SECONDS = 5


class CallFrame(Request):
    """Other fields are ignored: a newer client may add some, and none says who is calling."""

    model_config = Request.model_config | {"extra": "ignore"}

    operation: Name
    arguments: dict[str, Any] = Field(default_factory=dict)
    id: Name | None = None
    project: Sentence | None = None
    harness: Name | None = None


def serve_http(
    workspace: Workspace,
    listener: Listener,
    toolsets: Sequence[str] | None,
    local_agent: str | None,
    harness: str | None,
    on_listening: Callable[[str], None],
) -> None:
    """Until a signal. With a `local_agent`, loopback needs no token and acts as that agent."""
    if local_agent and listener.is_behind_proxy:
        raise SignetError(
            "Hybrid mode cannot be used behind a proxy, whose requests may look local. "
            "Leave out --mode, and give local callers a token."
        )
    if "secrets" in (toolsets or ()):
        raise SignetError("The vault is not offered over HTTP. Leave secrets out of --tools.")
    leader = LeaderClient(workspace, DEFAULT_AGENT, cwd=REMOTE_CWD)
    app = _app(
        listener,
        RemoteClient(leader, local_agent=local_agent, harness=harness),
        Offer(workspace, toolsets),
    )
    leader.ensure_leader()
    threading.Thread(target=leader.stay_attached, daemon=True).start()
    logging.basicConfig(level=logging.ERROR, format="%(asctime)s %(message)s")
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # Its errors quote what was sent.
    tls = listener.tls
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        proxy_headers=False,  # Or a header could name the peer.
        server_header=False,
        ws="none",
        http="h11",  # It bounds the headers, which httptools, if installed, would not.
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        ssl_context_factory=(lambda *_: tls) if tls else None,
    )
    on_listening(listener.url)
    uvicorn.Server(config).run([listener.socket])


def _app(listener: Listener, base: RemoteClient, offer: Offer) -> Starlette:
    limits = SettingsFile(base.leader.workspace.settings_file).read().server
    # With no sessions, nothing outlives a revoked token, and a restart costs clients nothing.
    sessions = StreamableHTTPSessionManager(
        remote_server(offer),
        json_response=True,
        stateless=True,
        max_request_body_size=limits.max_request_bytes,
    )
    mcp = StreamableHTTPASGIApp(sessions)
    return Starlette(
        routes=[
            Route(MCP_PATH, mcp),
            Route(f"{MCP_PATH}/", mcp),  # A redirect would lose a proxy's scheme.
            Route(MCP_PATH + CALL_PATH, _call, methods=["POST"]),
        ],
        middleware=[Middleware(Guard, listener, limits, base)],
        lifespan=lambda _: sessions.run(),
    )


async def _call(request: HttpRequest) -> Response:
    # A page cannot send this type to another site without asking first.
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise Refusal(415, "Send JSON, with `Content-Type: application/json`.")
    return await run_in_threadpool(_answer, request.state.client, await request.body())


def _answer(client: RemoteClient, body: bytes) -> Response:
    sent = _parse(body)
    client = replace(
        client, project=sent.project or client.project, harness=sent.harness or client.harness
    )
    return JSONResponse(client.call(sent.operation, sent.arguments, request_id=sent.id)._asdict())


def _parse(body: bytes) -> CallFrame:
    try:
        frame = json.loads(body)
    except (ValueError, RecursionError):
        frame = None
    if not isinstance(frame, dict):
        raise Refusal(400, "Send one JSON object, with `operation` and `arguments`.")
    try:
        return parse_request(CallFrame, frame)
    except SignetError as error:
        raise Refusal(400, str(error)) from error
