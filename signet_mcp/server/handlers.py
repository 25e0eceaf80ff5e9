"""The SDK's handlers. Each forwards to an operation, and puts its answer in MCP's shape."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from signet_mcp.errors import SignetError
from signet_mcp.secrets.requests import REQUESTS as SECRET_TOOLS
from signet_mcp.server import resources
from signet_mcp.server.offer import Offer
from signet_mcp.server.wire import REFUSAL_KEY
from signet_mcp.transport.client import Answer, LeaderClient

if TYPE_CHECKING:
    from signet_mcp.secrets.toolset import SecretTools

Context = ServerRequestContext[Any]
Outcome = TypeVar("Outcome")

# Gemini CLI adds this to every tool by itself.
HARNESS_ARGUMENTS = ("wait_for_previous",)


class Handlers:
    def __init__(self, leader: LeaderClient, offer: Offer) -> None:
        self._leader = leader
        self._offer = offer

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": self._offer.entries("tools")})

    async def list_prompts(self, context: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult.model_validate({"prompts": self._offer.entries("prompts")})

    async def list_resources(self, context: Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult.model_validate({"resources": resources.LISTED})

    async def list_resource_templates(
        self, context: Context, params: object
    ) -> types.ListResourceTemplatesResult:
        listed = {"resourceTemplates": resources.LISTED_TEMPLATES}
        return types.ListResourceTemplatesResult.model_validate(listed)

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            answer = await self._call_tool(params)
        except SignetError as error:
            return types.CallToolResult(content=[_text(str(error))], is_error=True)
        return types.CallToolResult(content=[_text(answer.text)], structured_content=answer.result)

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        answer = await _or_protocol_error(lambda: self._get_prompt(params))
        message = types.PromptMessage(role="user", content=_text(answer.text))
        return types.GetPromptResult(messages=[message])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        text, mime_type = await _or_protocol_error(
            lambda: resources.read_resource(self._leader, uri)
        )
        contents = types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)
        return types.ReadResourceResult(contents=[contents])

    async def _call_tool(self, params: types.CallToolRequestParams) -> Answer:
        if refusal := (params.meta or {}).get(REFUSAL_KEY):
            raise SignetError(refusal)
        self._require_offered("tools", params.name)
        given = params.arguments or {}
        arguments = {name: value for name, value in given.items() if name not in HARNESS_ARGUMENTS}
        if params.name not in SECRET_TOOLS:
            return await asyncio.to_thread(self._leader.call, params.name, arguments)
        reply = await self._secret_tools.call(params.name, arguments)
        return Answer(reply.model_dump(mode="json", exclude_none=True), reply.text())

    @cached_property
    def _secret_tools(self) -> "SecretTools":
        from signet_mcp.secrets.toolset import SecretTools  # Most servers never open the vault.

        return SecretTools(self._leader.workspace)

    def _get_prompt(self, params: types.GetPromptRequestParams) -> Answer:
        self._require_offered("prompts", params.name)
        # Clients send an optional argument that was left blank as an empty string.
        arguments = {name: value for name, value in (params.arguments or {}).items() if value}
        return self._leader.call(f"prompt_{params.name}", arguments)

    def _require_offered(self, kind: str, name: str) -> None:
        """This is also what keeps a model from the operations that are meant for people."""
        offered = [entry["name"] for entry in self._offer.entries(kind)]
        if name not in offered:
            raise SignetError(f"{name[:80]!r} is not one of the {kind}: {', '.join(offered)}.")


async def _or_protocol_error(work: Callable[[], Outcome]) -> Outcome:
    try:
        return await asyncio.to_thread(work)
    except SignetError as error:
        raise MCPError(types.INVALID_PARAMS, str(error)) from error


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
