"""Serving the dashboard on loopback."""

import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from signet_mcp.dashboard.guard import Guard
from signet_mcp.dashboard.pages import knowledge, memories, overview, review, sessions
from signet_mcp.dashboard.visit import Site
from signet_mcp.errors import SignetError
from signet_mcp.leader.client import LeaderClient

LOOPBACK = "127.0.0.1"
STATIC = Path(__file__).parent / "static"


def serve(leader: LeaderClient, port: int, on_listening: Callable[[str], None]) -> None:
    """Until interrupted. `on_listening` is given the launch URL, which is the only way in."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise SignetError(f"Port {port} cannot be used ({error.strerror}). Omit --port.") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each page waits 40 ms.
        guard = Guard(port := listener.getsockname()[1])
        # An access log would hold the token and every query.
        config = uvicorn.Config(_app(leader, guard), log_level="error", access_log=False)
        on_listening(f"http://{LOOPBACK}:{port}/?token={guard.launch_token}")
        uvicorn.Server(config).run([listener])


def _app(leader: LeaderClient, guard: Guard) -> Starlette:
    sections = (overview, memories, sessions, knowledge, review)
    routes: list[BaseRoute] = [route for section in sections for route in section.ROUTES]
    routes.append(Mount("/static", StaticFiles(directory=STATIC)))
    app = Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])
    app.state.site = Site(leader, guard.form_token)
    return app
