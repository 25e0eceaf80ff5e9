"""One request to a page: its arguments, the leader client, and rendering the answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from signet_mcp.errors import SignetError
from signet_mcp.secrets.masking import mask, mask_all, read_vault
from signet_mcp.secrets.presence import holds_secrets
from signet_mcp.text import counted
from signet_mcp.transport.client import LeaderClient

PAGE_SIZE = 25
REASON = "in the dashboard"


def day(moment: str) -> str:
    date = datetime.fromisoformat(moment)
    return f"{date.day} {date:%b %Y}"


def ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    if not -60 < seconds < 7 * 86400:
        return day(moment)
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"


def spaced(code: str) -> str:
    return code.replace("_", " ")


# Escaping is what keeps stored text as text. No template marks anything as safe.
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True, trim_blocks=True
)
TEMPLATES.filters.update(ago=ago, day=day, counted=counted, spaced=spaced)


@dataclass
class Site:
    leader: LeaderClient
    form_token: str
    notices: list[str] = field(default_factory=list)  # For the next page that is shown.


class PageRequest:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._site: Site = request.app.state.site
        self.query = {name: value for name, value in request.query_params.items() if value.strip()}
        self.form: dict[str, str] = request.state.form

    @property
    def id(self) -> str:
        return str(self._request.path_params["id"])

    def number(self, name: str = "offset") -> int:
        written = self.query.get(name, "")
        return int(written) if written.isdecimal() and len(written) < 10 else 0

    def call(self, operation: str, /, **arguments: Any) -> dict[str, Any]:
        return self._site.leader.call(operation, arguments).result

    def page_of(self, operation: str, /, **arguments: Any) -> dict[str, Any]:
        return self.call(operation, limit=PAGE_SIZE, offset=self.number(), **arguments)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        notices, self._site.notices = self._site.notices, []
        if holds_secrets((workspace := self._site.leader.workspace).secrets):
            # The leader masks its replies, but a page also repeats what the browser sent.
            secrets = read_vault(workspace).values
            self.query, self.form = mask_all([self.query, self.form], secrets)
            values |= {k: mask(v, secrets) for k, v in values.items() if isinstance(v, str)}
        html = TEMPLATES.get_template(f"{template}.html").render(
            page_request=self,
            notices=notices,
            form_token=self._site.form_token,
            size=PAGE_SIZE,
            **values,
        )
        return HTMLResponse(html, status)

    def go_to(self, path: str, *notices: str) -> Response:
        self._site.notices += notices
        return RedirectResponse(path, 303)

    def link(self, path: str | None = None, **changes: object) -> str:
        """This page's address or another, with this page's arguments and some changed."""
        return f"{path or self._request.url.path}?{urlencode(self.query | changes)}"


def route(path: str, handler: Callable[[PageRequest], Response], method: str = "GET") -> Route:
    def endpoint(request: Request) -> Response:
        page_request = PageRequest(request)
        try:
            return handler(page_request)
        except SignetError as error:
            return page_request.show("refusal", 400, cause=str(error))

    return Route(path, endpoint, methods=[method])


__all__ = ["ago", "counted", "day", "spaced"]
