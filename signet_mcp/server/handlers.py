"""MCP's tools, prompts and resources. Each forwards to an operation, and gives the wire's shape."""

import threading
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from signet_mcp.errors import SignetError
from signet_mcp.secrets.presence import holds_secrets
from signet_mcp.server import resources
from signet_mcp.server.arguments import without_placeholders
from signet_mcp.server.jsonrpc import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    RESOURCE_NOT_FOUND,
    Message,
    ProtocolError,
)
from signet_mcp.server.offer import Offer, is_in_toolset
from signet_mcp.transport.client import Answer, LeaderClient, LeaderFailed

if TYPE_CHECKING:
    from signet_mcp.secrets.toolset import SecretTools


class Handlers:
    """Safe to share between threads. All but the listings may block, and raise `ProtocolError`."""

    def __init__(self, leader: LeaderClient, offer: Offer) -> None:
        self._leader = leader
        self._offer = offer
        self._loading = threading.Lock()
        self._secret_tools: SecretTools | None = None

    def list_tools(self) -> Message:
        return {"tools": self._offer.entries("tools")}

    def list_prompts(self) -> Message:
        return {"prompts": self._offer.entries("prompts")}

    def list_resources(self) -> Message:
        return {"resources": resources.LISTED}

    def list_resource_templates(self) -> Message:
        return {"resourceTemplates": resources.LISTED_TEMPLATES}

    def call_tool(
        self, name: str, arguments: dict[str, Any], cancelled: threading.Event | None = None
    ) -> Message:
        with self._refusing_with(INVALID_PARAMS):
            schema = self._offered("tools", name)["inputSchema"]
        meant = without_placeholders(arguments, schema)
        try:
            if is_in_toolset(name, "secrets"):
                answer = self._call_secret_tool(name, meant, cancelled or threading.Event())
            else:
                answer = self._leader.call(name, meant)
        except SignetError as error:
            return {"content": [_text(self._masked(str(error)))], "isError": True}
        content = [_text(answer.text)]
        return {"content": content, "isError": False, "structuredContent": answer.result}

    def get_prompt(self, name: str, arguments: dict[str, str]) -> Message:
        # Clients send an optional argument that was left blank as an empty string.
        meant = {key: value for key, value in arguments.items() if value.strip()}
        with self._refusing_with(INVALID_PARAMS):
            self._offered("prompts", name)
            answer = self._leader.call(f"prompt_{name}", meant)
        return {"messages": [{"role": "user", "content": _text(answer.text)}]}

    def read_resource(self, uri: str) -> Message:
        with self._refusing_with(RESOURCE_NOT_FOUND):
            text, mime_type = resources.read_resource(self._leader, uri)
        return {"contents": [{"uri": uri, "text": text, "mimeType": mime_type}]}

    def _call_secret_tool(
        self, name: str, arguments: dict[str, Any], cancelled: threading.Event
    ) -> Answer:
        from signet_mcp.secrets.toolset import SecretTools  # Most servers never open the vault.

        with self._loading:
            tools = self._secret_tools = self._secret_tools or SecretTools(self._leader.workspace)
        reply = tools.call_and_wait(name, arguments, cancelled)
        result = reply.model_dump(mode="json", exclude_none=True)
        return Answer(*self._masked([result, reply.text()], [*result]))

    def _offered(self, kind: str, name: str) -> Message:
        """This is also what keeps a model from the operations that are meant for people."""
        offered = {entry["name"]: entry for entry in self._offer.entries(kind)}
        if name not in offered:
            raise SignetError(f"{name[:80]!r} is not one of the {kind}: {', '.join(offered)}.")
        return offered[name]

    @contextmanager
    def _refusing_with(self, refusal: int) -> Iterator[None]:
        try:
            yield
        except SignetError as error:
            code = INTERNAL_ERROR if isinstance(error, LeaderFailed) else refusal
            raise ProtocolError(code, self._masked(str(error))) from error

    def _masked(self, data: Any, keywords: Container[str] = ()) -> Any:
        """For what this process says itself. The leader masks its own replies."""
        workspace = self._leader.workspace
        if not holds_secrets(workspace.secrets):
            return data
        from signet_mcp.secrets.masking import mask_all, read_vault

        return mask_all(data, read_vault(workspace).values, keywords)


def _text(text: str) -> Message:
    return {"type": "text", "text": text}
