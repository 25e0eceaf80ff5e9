"""What the HTTP providers share: the address, the key, and which failures are worth a retry."""

import re
from collections.abc import Mapping
from contextlib import suppress

import httpx2

from signet_mcp.core.runtime import Runtime
from signet_mcp.endpoints import LOOPBACK_HOSTS, endpoint_url, retry_after
from signet_mcp.errors import SignetError
from signet_mcp.features.dreaming.dreamer import Lost, Outage
from signet_mcp.features.dreaming.models.model import Answer, Json, flaw_in
from signet_mcp.secrets.vault import Vault, unknown_secret

RETRIES = 2
# A longer wait ends the pass, and the next one keeps to it.
LONGEST_WAIT_SECONDS = 20
TRANSIENT = (408, 409, 429)
# The statuses with which providers refuse a request for what it holds.
REFUSING = (400, 403, 422, 451)
ADVICE = {
    401: "Check the key that dreaming.secret names.",
    402: "Check the account's credit.",
    403: "Check the key that dreaming.secret names.",
    429: "Check the account's limits; dreaming will try again.",
}
# An account with no credit also answers 429 or 400, and waiting does not help it.
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|spend.limit")


class Endpoint:
    def __init__(self, runtime: Runtime, default_url: str, route: str) -> None:
        self._runtime, self.settings = runtime, runtime.settings.dreaming
        if (url := endpoint_url(self.settings.url or default_url, route)) is None:
            raise Outage(
                "dreaming.url is not an http or https address. "
                "Set it, for example to http://localhost:11434/v1 for Ollama."
            )
        self._url = url
        self._name = f"The dreaming endpoint {self._url.copy_with(userinfo=b'', query=None)}"
        if not self.settings.model:
            raise Outage(f"The {self.settings.provider} dreamer needs a model. Set dreaming.model.")
        # Half-way through setting up a local model, nothing may go to the provider's own address.
        if not (self.settings.url or self.settings.secret):
            raise Outage(f"{self._name} needs a key. Set dreaming.secret, or another dreaming.url.")

    def key(self) -> str | None:
        if (name := self.settings.secret) is None:
            return None
        folder, settings = self._runtime.workspace.secrets, self._runtime.settings.secrets
        try:
            if (secret := Vault(folder, settings, attended=False).unseal().get(name)) is None:
                raise unknown_secret(name)
        except SignetError as error:
            raise Outage(f"Dreaming cannot read its key. {error}") from error
        if secret.allow:
            raise Outage(f"{name} is for certain programs only. Give dreaming a key of its own.")
        if not re.fullmatch(r"[!-~]+", key := secret.value.strip()):
            raise Outage(f"{name} does not look like an API key. Put the key alone in it.")
        return key

    def post(self, body: Json, headers: Mapping[str, str]) -> httpx2.Response:
        """The first answer that asking again would not change."""
        for attempt in range(RETRIES):
            response = self._send(body, headers)
            pause = retry_after(response) or 2**attempt / 2
            if not _is_transient(response) or pause > LONGEST_WAIT_SECONDS:
                return response
            if self._runtime.activity.stopping.wait(pause):
                return response
        return self._send(body, headers)

    def failure(self, response: httpx2.Response) -> Answer:
        """A request that is too long or fails moderation is flawed. Anything else is an outage."""
        status = response.status_code
        if status == 413:
            return Answer("", tokens=0, flaw="too_long")
        if status in REFUSING and (flaw := flaw_in(response.text)):
            return Answer("", tokens=0, flaw=flaw)
        usual = "It will be tried again." if status >= 500 else "Check dreaming.url and .model."
        if self.settings.reasoning_effort and re.search("effort|think|reasoning", response.text):
            usual = "Check that the model takes this dreaming.reasoning_effort."
        advice = ADVICE.get(402 if _NO_CREDIT.search(response.text) else status, usual)
        # The body is left out: it may quote the key or the evidence.
        raise Outage(f"{self._name} answered {status}. {advice}", retry_after(response))

    def not_understood(self) -> Outage:
        return Outage(
            f"{self._name} sent no {self.settings.provider} reply. "
            "Check dreaming.url and dreaming.provider."
        )

    def _send(self, body: Json, headers: Mapping[str, str]) -> httpx2.Response:
        seconds, is_local = self.settings.timeout_seconds, self._url.host in LOOPBACK_HOSTS
        try:
            # A proxy named in the environment has no business with a server on this machine.
            with httpx2.Client(trust_env=not is_local, timeout=seconds) as client:
                return _with_error_status(client.post(self._url, json=body, headers=headers))
        except httpx2.ReadTimeout as error:
            raise Lost(
                f"{self._name} did not answer in {seconds:g} s. "
                "Raise dreaming.timeout_seconds, or lower dreaming.window_characters."
            ) from error
        except httpx2.HTTPError as error:
            never_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise (Outage if never_sent else Lost)(
                f"{self._name} did not answer ({type(error).__name__}). "
                "Start it, or check dreaming.url."
            ) from error


def _is_transient(response: httpx2.Response) -> bool:
    status = response.status_code
    return (status in TRANSIENT or status >= 500) and not _NO_CREDIT.search(response.text)


def _with_error_status(response: httpx2.Response) -> httpx2.Response:
    """OpenRouter has sent status 200 by the time that a provider fails, and says so in the body."""
    with suppress(ValueError):
        match response.json() if response.is_success else None:
            case {"error": dict(error)} | {"choices": [{"error": dict(error)}, *_]} if error:
                code = str(error.get("code"))
                status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
                waiting = {"retry-after": response.headers.get("retry-after", "")}
                status = 400 if status >= 500 and flaw_in(str(error)) else status
                return httpx2.Response(status, headers=waiting, text=ascii(error))
    return response
