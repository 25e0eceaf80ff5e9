"""The SDK's handlers. Each forwards to an operation, and puts its answer in MCP's shape."""

import asyncio
from collections.abc import Callable, Container
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from signet_mcp.errors import SignetError
from signet_mcp.secrets.presence import holds_secrets
from signet_mcp.secrets.requests import REQUESTS as SECRET_TOOLS
from signet_mcp.server import resources
from signet_mcp.server.arguments import without_placeholders
from signet_mcp.server.offer import Offer
from signet_mcp.server.wire import REFUSAL_KEY
from signet_mcp.transport.client import Answer, LeaderClient, LeaderFailed

if TYPE_CHECKING:
    from signet_mcp.secrets.toolset import SecretTools

Context = ServerRequestContext[Any]
Outcome = TypeVar("Outcome")

# Until revision 2026-07-28, which uses INVALID_PARAMS instead.
RESOURCE_NOT_FOUND = -32002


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
        tool = await self._or_protocol_error(lambda: self._offered("tools", params.name))
        try:
            answer = await self._call_tool(params, tool["inputSchema"])
        except SignetError as error:
            cause = await asyncio.to_thread(self._masked, str(error))
            return types.CallToolResult(content=[_text(cause)], is_error=True)
        return types.CallToolResult(content=[_text(answer.text)], structured_content=answer.result)

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        answer = await self._or_protocol_error(lambda: self._get_prompt(params))
        message = types.PromptMessage(role="user", content=_text(answer.text))
        return types.GetPromptResult(messages=[message])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
        text, mime_type = await self._or_protocol_error(
            lambda: resources.read_resource(self._leader, uri),
            types.INVALID_PARAMS if is_modern else RESOURCE_NOT_FOUND,
        )
        contents = types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)
        return types.ReadResourceResult(contents=[contents])

    async def _call_tool(
        self, params: types.CallToolRequestParams, schema: dict[str, Any]
    ) -> Answer:
        if refusal := (params.meta or {}).get(REFUSAL_KEY):
            raise SignetError(refusal)
        arguments = without_placeholders(params.arguments or {}, schema)
        if params.name not in SECRET_TOOLS:
            return await asyncio.to_thread(self._leader.call, params.name, arguments)
        reply = await self._secret_tools.call(params.name, arguments)
        result = reply.model_dump(mode="json", exclude_none=True)
        return Answer(*await asyncio.to_thread(self._masked, [result, reply.text()], [*result]))

    @cached_property
    def _secret_tools(self) -> "SecretTools":
        from signet_mcp.secrets.toolset import SecretTools  # Most servers never open the vault.

        return SecretTools(self._leader.workspace)

    def _get_prompt(self, params: types.GetPromptRequestParams) -> Answer:
        self._offered("prompts", params.name)
        # Clients send an optional argument that was left blank as an empty string.
        given = params.arguments or {}
        arguments = {name: value for name, value in given.items() if value.strip()}
        return self._leader.call(f"prompt_{params.name}", arguments)

    def _offered(self, kind: str, name: str) -> dict[str, Any]:
        """This is also what keeps a model from the operations that are meant for people."""
        offered = {entry["name"]: entry for entry in self._offer.entries(kind)}
        if name not in offered:
            raise SignetError(f"{name[:80]!r} is not one of the {kind}: {', '.join(offered)}.")
        return offered[name]

    async def _or_protocol_error(
        self, work: Callable[[], Outcome], refusal: int = types.INVALID_PARAMS
    ) -> Outcome:
        try:
            return await asyncio.to_thread(work)
        except SignetError as error:
            code = types.INTERNAL_ERROR if isinstance(error, LeaderFailed) else refusal
            raise MCPError(code, await asyncio.to_thread(self._masked, str(error))) from error

    def _masked(self, data: Any, keywords: Container[str] = ()) -> Any:
        """For what this process says itself. The leader masks its own replies."""
        workspace = self._leader.workspace
        if not holds_secrets(workspace.secrets):
            return data
        from signet_mcp.secrets.masking import mask_all, read_vault

        return mask_all(data, read_vault(workspace).values, keywords)


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
