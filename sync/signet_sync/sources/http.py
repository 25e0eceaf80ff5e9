"""Requests to one host, bounded in time and size. No other host is ever called."""

import json
import time
from collections.abc import Mapping
from typing import Any, Self

import httpx2

from signet_sync.errors import SyncError
from signet_sync.sources.remote import KEPT
from signet_sync.sources.source import SourceUnavailable

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
SILENCE_SECONDS, REPLY_SECONDS = 20.0, 60.0
MOST_REPLY_BYTES = 64 * 1024 * 1024
MOST_REDIRECTS = 5
# Before each new try, after a server's fault or a broken connection.
RETRY_SECONDS = (0.3, 1.5)


def api_address(written: str) -> httpx2.URL:
    """Raises SyncError, without quoting an address that may hold a password."""
    try:
        url = httpx2.URL(written)
        is_private = url.scheme == "https" or (url.scheme == "http" and url.host in LOOPBACK_HOSTS)
        is_plain = url.host and not (url.userinfo or url.query or url.fragment)
    except (httpx2.InvalidURL, UnicodeError):
        is_private = is_plain = False
    if not (is_private and is_plain and (url.port or 0) < 2**16):
        raise SyncError(
            "An API's address is https://HOST/PATH, with no password or query. "
            "Plain http is for this machine only."
        )
    return url.copy_with(path=f"{url.path.rstrip('/')}/")


class Http:
    """Every method raises SourceUnavailable. A reply under 500 is the caller's to judge."""

    def __init__(self, base: str, headers: Mapping[str, str]) -> None:
        self.base = api_address(base)
        self.host = self.base.netloc.decode()
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise SourceUnavailable(
                f"The token for {self.host} holds a line break or other text. Store it alone."
            )
        # A proxy would be shown a token that is sent over plain http.
        trust_env = self.base.host not in LOOPBACK_HOSTS
        self._client = httpx2.Client(headers=headers, timeout=SILENCE_SECONDS, trust_env=trust_env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def get(
        self,
        target: str,
        params: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
        follow: bool = True,
    ) -> httpx2.Response:
        """`target` is a path under the base, with no leading slash, or a whole address."""
        url = self._own(self.base, target)
        url = url.copy_merge_params(params) if params else url
        for _ in range(MOST_REDIRECTS + 1):
            reply = self._send(self._client.build_request("GET", url, headers=headers))
            if not (follow and reply.has_redirect_location):
                return reply
            url = self._own(url, reply.headers["location"])
        raise SourceUnavailable(f"{self.host} redirects without end. {KEPT} Check its address.")

    def post(self, target: str, body: object) -> httpx2.Response:
        """For queries only, since it may be sent again."""
        url = self._own(self.base, target)
        return self._send(self._client.build_request("POST", url, json=body))

    def json(self, reply: httpx2.Response) -> Any:
        try:
            return json.loads(reply.content)
        except (ValueError, RecursionError):
            raise SourceUnavailable(
                f"{self.host} did not answer in JSON, as a proxy or a sign-in page would not. "
                f"{KEPT} Check the address and your network."
            ) from None

    def own(self, target: str) -> str:
        """The whole address, if it is on this host."""
        return str(self._own(self.base, target))

    def _own(self, start: httpx2.URL, target: str) -> httpx2.URL:
        try:
            url = start.join(target)
            if (url.scheme, url.netloc, url.userinfo) == (self.base.scheme, self.base.netloc, b""):
                return url
        except (httpx2.InvalidURL, ValueError):
            pass
        raise SourceUnavailable(
            f"{self.host} pointed to another host, which was not called. {KEPT} "
            "If the service has moved, add the source at its new address."
        )

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        pauses = iter(RETRY_SECONDS)
        while True:
            try:
                if (reply := self._receive(request)).status_code < 500:
                    return reply
                fault = f"answered {reply.status_code}"
            except httpx2.TimeoutException:
                fault, pauses = "did not answer in time", iter(())
            except httpx2.ConnectError as error:
                fault = f"cannot be reached ({error})"
            except (httpx2.HTTPError, httpx2.InvalidURL):  # Its message may quote a header.
                fault = "broke off its answer"
            if (pause := next(pauses, None)) is None:
                raise SourceUnavailable(f"{self.host} {fault}. {KEPT} Try again later.")
            time.sleep(pause)

    def _receive(self, request: httpx2.Request) -> httpx2.Response:
        deadline, body = time.monotonic() + REPLY_SECONDS, bytearray()
        reply = self._client.send(request, stream=True)
        try:
            for piece in reply.iter_bytes():
                body += piece
                if len(body) > MOST_REPLY_BYTES:
                    raise SourceUnavailable(
                        f"{self.host} sent a reply of over 64 MB. {KEPT} Check its address."
                    )
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("too slow")
        finally:
            reply.close()
        reply.headers.pop("content-encoding", None)  # It has been decoded.
        return httpx2.Response(
            reply.status_code, headers=reply.headers, content=bytes(body), request=request
        )
