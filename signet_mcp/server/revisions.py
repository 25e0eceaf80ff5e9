"""How MCP's two eras differ: a handshake that opens a session, or an envelope on each request."""

from signet_mcp import __version__
from signet_mcp.server.jsonrpc import (
    INVALID_PARAMS,
    INVALID_REQUEST,
    UNSUPPORTED_REVISION,
    Message,
    ProtocolError,
)
from signet_mcp.templates import render

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN_REVISION = "2026-07-28"
REVISION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"
SERVER = {"name": "signet", "version": __version__}


def has_envelope(method: str, params: Message) -> bool:
    meta = params.get("_meta")
    return method != "initialize" and isinstance(meta, dict) and REVISION_KEY in meta


def require_no_envelope(method: str, params: Message) -> None:
    if has_envelope(method, params):
        cause = f"This connection opened with a handshake, so it cannot use {MODERN_REVISION}."
        raise ProtocolError(INVALID_REQUEST, cause)


def require_envelope(method: str, params: Message) -> None:
    if method == "initialize":
        raise _unsupported(params.get("protocolVersion"))
    meta = params.get("_meta")
    revision = meta.get(REVISION_KEY) if isinstance(meta, dict) else None
    if not (isinstance(meta, dict) and isinstance(revision, str) and CAPABILITIES_KEY in meta):
        cause = f"params._meta must hold {REVISION_KEY}, as a string, and {CAPABILITIES_KEY}."
        raise ProtocolError(INVALID_PARAMS, cause)
    if revision != MODERN_REVISION:
        raise _unsupported(revision)


def handshake(asked: str) -> Message:
    revision = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
    return _greeting(is_modern=False) | {"protocolVersion": revision, "serverInfo": SERVER}


def discovery() -> Message:
    return _greeting(is_modern=True) | {"supportedVersions": [MODERN_REVISION]}


def modern_result(method: str, result: Message) -> Message:
    is_cacheable = method not in ("tools/call", "prompts/get")
    caching = {"cacheScope": "private", "ttlMs": 0} if is_cacheable else {}
    return {**result, **caching, "resultType": "complete", "_meta": {SERVER_KEY: SERVER}}


def _greeting(*, is_modern: bool) -> Message:
    capabilities = {
        "prompts": {"listChanged": True},
        "resources": {"listChanged": is_modern, "subscribe": True},
        "tools": {"listChanged": True},
    }
    return {"capabilities": capabilities, "instructions": render("instructions")}


def _unsupported(asked: object) -> ProtocolError:
    data: Message = {"supported": [MODERN_REVISION]}
    if isinstance(asked, str):
        data["requested"] = asked
    return ProtocolError(UNSUPPORTED_REVISION, "Unsupported protocol version", data)
