"""Reaching GitHub: which host, with which token, and within both rate limits."""

import re
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, TypeVar

import httpx2
from pydantic import TypeAdapter, ValidationError

from signet_sync.sources.http import Http, api_address
from signet_sync.sources.remote import KEPT, Access, LinkedToken, RateLimited, wait
from signet_sync.sources.source import SourceUnavailable

PUBLIC_HOST = "github.com"
HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "signet",
    "X-GitHub-Api-Version": "2022-11-28",
}
GH_SECONDS = 10
# Refusals in a row after which GitHub's own short waits are no longer believed.
MOST_TRIES = 3
Shape = TypeVar("Shape")


class Refused(SourceUnavailable):
    """GitHub answered, and asking again would not help."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def _is_cloud(host: str) -> bool:
    return host == PUBLIC_HOST or host.endswith(".ghe.com")


def api_of(host: str) -> str:
    return f"https://api.{host}/" if _is_cloud(host) else f"https://{host}/api/v3/"


def host_of(api: str) -> str:
    """Whose token the API is sent. That of github.com goes to no other, whatever was added."""
    host = api_address(api).netloc.decode()
    return bare if _is_cloud(bare := host.removeprefix("api.")) else host


def token_names(host: str) -> tuple[str, str]:
    if _is_cloud(host):
        return "GH_TOKEN", "GITHUB_TOKEN"
    return "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"


def token_of_gh(host: str, environment: Mapping[str, str]) -> str | None:
    """The one that `gh` has stored. It is shown no variable that holds another host's."""
    plain = {name: value for name, value in environment.items() if not name.endswith("_TOKEN")}
    with suppress(OSError, subprocess.SubprocessError):  # No gh, or it is signed out.
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", host],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**plain, "GH_NO_UPDATE_NOTIFIER": "1"},
            timeout=GH_SECONDS,
            check=True,
        )
        return done.stdout.decode(errors="replace").strip() or None
    return None


class Api:
    """Every method raises SourceUnavailable or RateLimited. No message quotes a reply."""

    def __init__(self, base: str, access: Access) -> None:
        self.host = host_of(base)
        token, names = None, token_names(self.host)
        self.token_advice = (
            f"Store a token with `signet secret put {names[1]}`, or run `gh auth login`."
        )
        try:
            if token := access.secret(names):  # No token from elsewhere would be used.
                self.token_advice = "Replace it in the vault with `signet secret put NAME`."
        except LinkedToken as link:
            self.token_advice = str(link)
        given = (name for name in names if access.environment.get(name, "").strip())
        # The one that the token came from, if any.
        self.variable = None if token else next(given, None)
        if self.variable:
            token = access.environment[self.variable].strip()
        token = token or token_of_gh(self.host, access.environment)
        self.has_token = token is not None
        self._http = Http(base, HEADERS | ({"Authorization": f"Bearer {token}"} if token else {}))
        self.base = str(self._http.base)
        # When each allowance that is spent comes back. REST and GraphQL are counted apart.
        self._spent_until: dict[str, float] = {}

    def close(self) -> None:
        self._http.close()

    def get(
        self,
        target: str,
        params: Mapping[str, str | int] | None = None,
        etag: str | None = None,
        follow: bool = True,
    ) -> httpx2.Response:
        """A reply of 200, or 304 for an `etag`."""
        headers = {"If-None-Match": etag} if etag and etag.isascii() else None
        reply = self._send("rest", partial(self._http.get, target, params, headers, follow))
        if reply.status_code != 200 and not (headers and reply.status_code == 304):
            raise self._refusal(reply.status_code)
        return reply

    def query(self, shape: type[Shape], text: str, *path: str, **variables: object) -> Shape:
        """What lies at `path` in the data. A partial answer counts as none."""
        target = "../graphql" if self.base.endswith("/api/v3/") else "graphql"
        body = {"query": text, "variables": variables}
        reply = self._send("graphql", partial(self._http.post, target, body))
        if reply.status_code != 200:
            raise self._refusal(reply.status_code)
        found = self._http.json(reply)
        if errors := _error_types(reply):
            if errors & {"FORBIDDEN", "INSUFFICIENT_SCOPES"}:
                raise self._refusal(403)
            if "INVALID_CURSOR_ARGUMENTS" in errors:
                raise self._refusal(422)
            if errors == {"NOT_FOUND"}:
                raise self._refusal(404)
            raise SourceUnavailable(
                f"{self.host} could not finish a query. {KEPT} Try again later."
            )
        for name in ("data", *path):
            found = found.get(name) if isinstance(found, dict) else None
        return self._shaped(shape, found)

    def next_link(self, reply: httpx2.Response) -> str | None:
        link = reply.links.get("next", {}).get("url")
        return link and self._http.own(link)

    def read(self, shape: type[Shape], reply: httpx2.Response) -> Shape:
        return self._shaped(shape, self._http.json(reply))

    def _shaped(self, shape: type[Shape], found: Any) -> Shape:
        try:
            return TypeAdapter(shape).validate_python(found)
        except ValidationError:
            raise SourceUnavailable(
                f"{self.host} did not answer as GitHub does. {KEPT} Check the source's address."
            ) from None

    def _send(self, allowance: str, request: Callable[[], httpx2.Response]) -> httpx2.Response:
        for _ in range(MOST_TRIES):
            wait(self._spent_until.get(allowance, 0) - time.time())
            reply = request()
            if (reset := _seconds_to_reset(reply)) is not None:
                self._spent_until[allowance] = time.time() + reset
            if not _is_limited(reply):
                return reply
            if (seconds := _number(reply, "retry-after")) is not None:
                wait(seconds)
            elif reset is None:
                break
        raise RateLimited

    def _refusal(self, status: int) -> Refused:
        if status == 401:
            cause = (
                "refused the token, which may have expired" if self.has_token else "needs a token"
            )
            return Refused(f"{self.host} {cause}. {KEPT} {self.token_advice}", status)
        advice = (
            "Give the token read access to issues, pull requests and discussions, and authorise it "
            "for single sign-on if the organisation asks for that."
        )
        advice = advice if self.has_token else self.token_advice
        advice = advice if status in (403, 404) else "Try again later."
        return Refused(f"{self.host} answered {status}. {KEPT} {advice}", status)


def _is_limited(reply: httpx2.Response) -> bool:
    """A 403 is also a lack of permission, and GraphQL refuses under a 200."""
    if reply.status_code == 200:
        return reply.request.method == "POST" and any(
            "RATE_LIMIT" in t for t in _error_types(reply)
        )
    return reply.status_code == 429 or (
        reply.status_code == 403
        and (
            "retry-after" in reply.headers
            or _number(reply, "x-ratelimit-remaining") == 0
            or b"rate limit" in reply.content.lower()
        )
    )


def _error_types(reply: httpx2.Response) -> set[str]:
    with suppress(ValueError, RecursionError, AttributeError, TypeError):
        return {str(error.get("type")) for error in reply.json().get("errors") or ()}
    return set()


def _seconds_to_reset(reply: httpx2.Response) -> float | None:
    """If the hour's allowance is spent. By the server's clock, since ours may be wrong."""
    reset = _number(reply, "x-ratelimit-reset")
    if reset is None or _number(reply, "x-ratelimit-remaining") != 0:
        return None
    now = time.time()
    with suppress(ValueError, OverflowError):
        now = parsedate_to_datetime(reply.headers.get("date", "")).timestamp()
    return max(reset - now, 0) + 1


def _number(reply: httpx2.Response, header: str) -> int | None:
    written = reply.headers.get(header, "").strip()
    return int(written) if re.fullmatch(r"[0-9]{1,12}", written) else None
