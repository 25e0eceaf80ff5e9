"""One request to a page: its arguments, the leader client, and rendering the answer."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from secrets import token_urlsafe
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from signet_mcp.dashboard import wording
from signet_mcp.dashboard.wording import Notice
from signet_mcp.errors import SignetError
from signet_mcp.language.highlights import highlighted
from signet_mcp.secrets.masking import mask, mask_all, read_vault
from signet_mcp.secrets.presence import holds_secrets
from signet_mcp.setup.doctor import HARMLESS
from signet_mcp.text import counted
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import Workspace

PAGE_SIZE = 25
REASON = "in the dashboard"
REMEMBERED_FORMS = 100

# Escaping is what keeps stored text as text. No template marks anything as safe.
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True, trim_blocks=True
)
TEMPLATES.filters.update(counted=counted, highlighted=highlighted, grouped="{:,}".format)
TEMPLATES.filters.update({each.__name__: each for each in wording.FILTERS})
TEMPLATES.globals.update(
    zone=wording.zone, size=PAGE_SIZE, reason_by_default=REASON, harmless=HARMLESS
)


@dataclass
class Site:
    leader: LeaderClient
    form_token: str
    notices: list[Notice] = field(default_factory=list)  # For the next page that is shown.
    # Where each of the latest forms led, so that one that is sent twice is done once.
    outcomes: OrderedDict[int, tuple[str, list[Notice]]] = field(default_factory=OrderedDict)
    changing: threading.Lock = field(default_factory=threading.Lock)


class PageRequest:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._site: Site = request.app.state.site
        self.path = request.url.path
        self.query = {name: value for name, value in request.query_params.items() if value.strip()}
        self.form: dict[str, str] = request.state.form

    @property
    def id(self) -> str:
        return str(self._request.path_params["id"])

    @property
    def workspace(self) -> Workspace:
        return self._site.leader.workspace

    def number(self, name: str = "offset") -> int:
        written = self.query.get(name, "")
        return int(written) if written.isdecimal() and len(written) < 10 else 0

    def call(self, operation: str, /, **arguments: Any) -> dict[str, Any]:
        return self._site.leader.call(operation, arguments).result

    def page_of(self, operation: str, count: str = "total", /, **arguments: Any) -> dict[str, Any]:
        """Past the end of a list that has shrunk, its last page."""
        page = self.call(operation, limit=PAGE_SIZE, offset=self.number(), **arguments)
        if count in page and self.number() >= max(page[count], 1):
            self.query["offset"] = str(max(page[count] - 1, 0) // PAGE_SIZE * PAGE_SIZE)
            return self.call(operation, limit=PAGE_SIZE, offset=self.number(), **arguments)
        return page

    def projects(self) -> list[dict[str, Any]]:
        return list(self.call("project_list")["projects"])

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        notices, self._site.notices = [asdict(each) for each in self._site.notices], []
        if holds_secrets(self.workspace.secrets):
            # The leader masks its replies, but a page also repeats what the browser sent.
            secrets = read_vault(self.workspace).values
            self.query, self.form, notices = mask_all([self.query, self.form, notices], secrets)
            self.path = mask(self.path, secrets)
            values |= {k: mask(v, secrets) for k, v in values.items() if isinstance(v, str)}
        html = TEMPLATES.get_template(f"{template}.html").render(
            page_request=self,
            notices=notices,
            form_token=self._site.form_token,
            page_id=token_urlsafe(9),
            **values,
        )
        return HTMLResponse(html, status)

    def go_to(self, path: str, *notices: Notice) -> Response:
        self._site.notices = list(notices)
        if "page_id" in self.form:
            self._site.outcomes[self._form_key()] = (path, list(notices))
            if len(self._site.outcomes) > REMEMBERED_FORMS:
                self._site.outcomes.popitem(last=False)
        return RedirectResponse(path, 303)

    def back_to_list(self, path: str, *notices: Notice) -> Response:
        """To the same page of a queue, at the item after the one that was decided."""
        place = f"#{self.form['next']}" if "next" in self.form else ""
        return self.go_to(self.link(path) + place, *notices)

    def link(self, path: str | None = None, **changes: object) -> str:
        """This page's address or another, with this page's arguments and some changed or None."""
        query = {name: value for name, value in (self.query | changes).items() if value is not None}
        return f"{path or self.path}?{urlencode(query)}".removesuffix("?")

    def _came_from(self) -> str:
        """The page that led here, or else the first one."""
        referrer, origin = self._request.headers.get("referer", ""), str(self._request.base_url)
        return referrer if referrer.startswith(origin) else "/"

    def refuse(self, cause: str, status: int = 400) -> Response:
        return self.show("refusal", status, cause=cause, back=self._came_from())

    def change(self, handler: Callable[["PageRequest"], Response]) -> Response:
        """A double click sends a form twice. The second gets the answer to the first."""
        with self._site.changing:
            if outcome := self._site.outcomes.get(self._form_key()):
                return self.go_to(outcome[0], *outcome[1])
            return handler(self)

    def _form_key(self) -> int:
        return hash((self.path, *self.form.items()))


def route(path: str, handler: Callable[[PageRequest], Response], method: str = "GET") -> Route:
    def endpoint(request: Request) -> Response:
        page_request = PageRequest(request)
        try:
            return page_request.change(handler) if method == "POST" else handler(page_request)
        except SignetError as error:
            return page_request.refuse(str(error))

    return Route(path, endpoint, methods=[method])
