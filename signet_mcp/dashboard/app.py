"""Serving the dashboard on loopback, to its owner's browser and no other page in it."""

import secrets
import socket
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qsl

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from signet_mcp.dashboard.pages import (
    knowledge,
    memories,
    overview,
    review,
    rules,
    sessions,
    sources,
)
from signet_mcp.dashboard.request import TEMPLATES, PageRequest, Site
from signet_mcp.errors import SignetError
from signet_mcp.transport.client import LeaderClient

LOOPBACK = "127.0.0.1"
STATIC = Path(__file__).parent / "static"
SECTIONS = (overview, rules, sessions, memories, knowledge, review, sources)
ROUTES = [route for section in SECTIONS for route in section.ROUTES]
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "manifest-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# A memory of the greatest size, percent-encoded.
MAX_FORM_BYTES, MOST_FIELDS = 4 * 1024 * 1024, 50
# A browser asks for the manifest and its icons without cookies. None of these holds any data.
PUBLIC = {
    f"/static/{name}"
    for name in ("manifest.json", "icon.svg", "icon-192.png", "icon-512.png", "style.css")
}
USUAL_PORTS = range(20_000, 30_000)  # Below those that systems hand out.


class Guard:
    def __init__(self, port: int) -> None:
        self.launch_token, self.form_token = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        # A page on another name that resolves to loopback must not count as ours.
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._cookie = f"signet-{port}"  # Browsers share cookies between ports.

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._turn_away(request) or await self._read_form(request)
        response = response or self._require_tokens(request) or await call_next(request)
        response.headers.update(HEADERS)
        return response

    def _turn_away(self, request: Request) -> Response | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return PlainTextResponse("This dashboard answers only on its own address.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if request.method == "GET" and _same(request.query_params.get("token"), self.launch_token):
            # Trading it for a cookie takes the token out of the address bar.
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(self._cookie, self.launch_token, httponly=True, samesite="strict")
            return welcome
        return None

    async def _read_form(self, request: Request) -> Response | None:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM_BYTES:
                return PlainTextResponse("That is over the limit of 1 MB. Shorten it.", 413)
        with suppress(ValueError):  # With more fields than any page has, it is no form of ours.
            fields = parse_qsl(body.decode(errors="replace"), True, max_num_fields=MOST_FIELDS)
            request.state.form = dict(fields)
            return None
        return PlainTextResponse("That form is not from this dashboard.", 403)

    def _require_tokens(self, request: Request) -> Response | None:
        """A page from before a restart has neither. What was typed into it is given back."""
        is_read, form = request.method in ("GET", "HEAD"), request.state.form
        if is_read and request.url.path in PUBLIC:
            return None
        if not _same(request.cookies.get(self._cookie), self.launch_token):
            # Not masked, which would tell a stranger whether a guess is in the vault.
            return HTMLResponse(TEMPLATES.get_template("locked.html").render(form=form), 401)
        if not is_read and not _same(form.get("form_token"), self.form_token):
            cause = "That page is from before the dashboard restarted, so nothing was changed."
            return PageRequest(request).refuse(cause, 403)
        return None


def _same(given: str | None, token: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), token.encode())


def serve(leader: LeaderClient, port: int, on_listening: Callable[[str], None]) -> None:
    """Until interrupted. `on_listening` is given the launch URL, which is the only way in."""
    with _listen(port, leader.workspace.root) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each page waits 40 ms.
        guard = Guard(port := listener.getsockname()[1])
        # An access log would hold the token and every query.
        config = uvicorn.Config(_app(leader, guard), log_level="error", access_log=False)
        on_listening(f"http://{LOOPBACK}:{port}/?token={guard.launch_token}")
        uvicorn.Server(config).run([listener])


def _listen(port: int, workspace: Path) -> socket.socket:
    """A workspace keeps to one port while that is free, since an installed app is tied to it."""
    usual = USUAL_PORTS[zlib.crc32(bytes(workspace)) % len(USUAL_PORTS)]
    with suppress(OSError):
        return socket.create_server((LOOPBACK, port or usual))
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise SignetError(f"Port {port} cannot be used ({error.strerror}). Omit --port.") from error


def _app(leader: LeaderClient, guard: Guard) -> Starlette:
    routes: list[BaseRoute] = [*ROUTES, Mount("/static", StaticFiles(directory=STATIC))]
    app = Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])
    app.state.site = Site(leader, guard.form_token)
    return app
