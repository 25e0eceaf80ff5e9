"""Answering a client's opening requests before the MCP SDK has loaded. Standard library only.

Harnesses wait as little as 0.25 s for a server and then go on without it, and the SDK takes over a
second to import. These are the SDK's own replies, recorded. Anything unusual is left for the SDK.
"""

import json
from typing import Any

from signet_mcp import __version__
from signet_mcp.server.offer import RECORDED, Offer
from signet_mcp.templates import render

Message = dict[str, Any]

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
# In the recording, these stand for what may differ from one launch to the next.
VERSION_SLOT, INSTRUCTIONS_SLOT = "<version>", "<instructions>"
# What the SDK offers a client whose revision it does not know.
FALLBACK_REVISION = "2025-11-25"


class Opening:
    def __init__(self, offer: Offer) -> None:
        self._offer = offer
        recording = (RECORDED / "opening.json").read_text(encoding="utf-8")
        slots = {VERSION_SLOT: __version__, INSTRUCTIONS_SLOT: render("instructions")}
        for slot, value in slots.items():
            recording = recording.replace(json.dumps(slot), json.dumps(value))
        self._recording: dict[str, dict[str, Message]] = json.loads(recording)
        # The first request fixes the revision for the whole connection.
        self._revision: str | None = None
        self._has_opened = False

    def result_for(self, request: Message) -> Message | None:
        method, params = request["method"], request.get("params", {})
        if not self._has_opened:
            self._has_opened, self._revision = True, self._negotiate(method, params)
        elif not self._is_routine(method, params):
            return None
        result = self._recording[self._revision].get(method) if self._revision else None
        if result is not None and method in ("tools/list", "prompts/list"):
            kind = method.removesuffix("/list")
            return result | {kind: self._offer.entries(kind)}
        return result

    def _negotiate(self, method: str, params: Any) -> str | None:
        if method != "initialize":
            revision = _enveloped_revision(params)
            return (
                revision if "server/discover" in self._recording.get(revision or "", {}) else None
            )
        match params:
            case {
                "protocolVersion": str(asked),
                "capabilities": dict(),
                "clientInfo": {"name": str(), "version": str()},
            }:
                return (
                    asked if "initialize" in self._recording.get(asked, {}) else FALLBACK_REVISION
                )
        return None

    def _is_routine(self, method: str, params: Any) -> bool:
        if self._revision is None or method == "initialize" or not isinstance(params, dict):
            return False
        if "initialize" in self._recording[self._revision]:
            meta = params.get("_meta", {})
            return isinstance(meta, dict) and VERSION_KEY not in meta and not params.get("cursor")
        return _enveloped_revision(params) == self._revision


def _enveloped_revision(params: Any) -> str | None:
    meta = params.get("_meta") if isinstance(params, dict) and not params.get("cursor") else None
    if isinstance(meta, dict) and isinstance(meta.get(CAPABILITIES_KEY), dict):
        return str(meta.get(VERSION_KEY))
    return None
