"""Calling the team's server, with the token that the vault keeps for it."""

import ssl
from contextlib import suppress
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from signet_mcp.endpoints import LOOPBACK_HOSTS
from signet_mcp.errors import SignetError
from signet_mcp.secrets.presence import TEAM_TOKEN
from signet_mcp.secrets.vault import Vault
from signet_mcp.text import one_line
from signet_mcp.transport.remote import CALL_PATH

TIMEOUT = httpx2.Timeout(25, connect=5)
Result = TypeVar("Result", bound=BaseModel)


class Rejected(SignetError):
    """The server will never take this request, however often it is sent."""


def server_url(typed: str) -> str:
    """The URL that `serve --http` prints, from that or from the bare server."""
    try:
        url = httpx2.URL(typed.strip())
    except (httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 65536:
        raise SignetError(
            "That is not a server's URL. Write it like https://memory.example.com/mcp"
        )
    if url.userinfo or url.query or url.fragment:
        raise SignetError("Give the URL alone, with no token in it. You are asked for the token.")
    if url.scheme == "http" and url.host not in LOOPBACK_HOSTS:
        raise SignetError(
            "Over http the token and your memories would cross the network in the clear. "
            "Use https, or an SSH tunnel to localhost."
        )
    return str(url.copy_with(path=url.path.rstrip("/") or "/mcp"))


def keep_token(vault: Vault, url: str, token: str) -> None:
    """It is sealed for the URL, so no program is given it, nor any other server."""
    vault.put({TEAM_TOKEN: token}, allow=[url])


def token_for(vault: Vault, url: str) -> str | None:
    secret = vault.unseal().get(TEAM_TOKEN) if TEAM_TOKEN in vault.entries() else None
    return secret.value.strip() if secret and url in secret.allow else None


class TeamServer:
    def __init__(self, url: str, token: str, ca_file: str | None) -> None:
        self.url = server_url(url)
        try:
            verify = ssl.create_default_context(cafile=ca_file) if ca_file else True
        except (OSError, ValueError) as error:
            raise SignetError(
                f"{ca_file} cannot be read as a certificate. Give --ca-file a PEM file."
            ) from error
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {token}"},
            timeout=TIMEOUT,
            verify=verify,
            trust_env=httpx2.URL(self.url).host not in LOOPBACK_HOSTS,
        )

    def call(self, operation: str, result: type[Result], **arguments: Any) -> Result:
        body = {"operation": operation, "arguments": arguments}
        try:
            response = self._http.post(self.url + CALL_PATH, json=body)
        except httpx2.HTTPError as error:
            cause = one_line(str(error) or type(error).__name__, 200)
            advice = (
                "If its certificate is the team's own, connect with --ca-file."
                if "certificate" in cause.lower()
                else "Check the network, and that it is running."
            )
            raise SignetError(f"{self.url} cannot be reached ({cause}). {advice}") from error
        reply: Any = None
        with suppress(ValueError, RecursionError):
            reply = response.json()
        if response.status_code == 200 and isinstance(reply, dict):
            with suppress(ValidationError):
                return result.model_validate(reply.get("result"))
        raise self._refusal(response.status_code, isinstance(reply, dict) and reply.get("error"))

    def _refusal(self, status: int, said: object) -> SignetError:
        if not isinstance(said, str):
            kind = Rejected if status == 413 else SignetError  # A proxy's limit.
            return kind(
                f"{self.url} did not answer as Signet does (HTTP {status}). "
                "Check the URL, and that the server is running and up to date."
            )
        message = f"{self.url} says: {one_line(said, 400)}"
        if status == 401:
            return SignetError(f"{message} With a new token, run `signet connect --url` again.")
        return Rejected(message) if status == 413 else SignetError(message)

    def close(self) -> None:
        self._http.close()
