"""The stdio stream, shared by the recorded opening and the SDK. Standard library only."""

import json
import os
import queue
import threading
from collections.abc import Iterator

from signet_mcp.errors import NOT_UNICODE
from signet_mcp.server.batches import Batches
from signet_mcp.server.limits import lines_within_limits
from signet_mcp.server.opening import Message, Opening

# The SDK must see the request that opened the connection, but the client has had its answer.
REPLAY_ID = "signet-replay"
# Carries a refusal to the tool handler, for a call that the SDK could not have parsed.
REFUSAL_KEY = "signet/refusal"


class Wire:
    def __init__(self, opening: Opening) -> None:
        # From here on, a stray print or a child process cannot touch the protocol.
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._opening: Opening | None = opening
        self._has_replayed = False
        self._writing = threading.Lock()
        self._batches = Batches()
        self._for_sdk: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        # Set once the tools have been listed, or something has come that only the SDK can answer.
        self.opened = threading.Event()
        self.is_sdk_needed = False
        self.closed = threading.Event()
        threading.Thread(target=self._read, daemon=True).start()

    def hand_over(self) -> Iterator[str]:
        """Every line that the SDK has to see, from the start, until the client hangs up."""
        self._opening = None
        return iter(self._for_sdk.get, None)

    def send_from_sdk(self, line: str) -> None:
        if not (REPLAY_ID in line and json.loads(line).get("id") == REPLAY_ID):
            self._send(line)

    def _send(self, line: str) -> None:
        with self._writing:
            try:
                self._output.write(self._batches.outgoing(line).encode())
                self._output.flush()
            except OSError:
                os._exit(0)  # Nobody is listening any more.

    def _read(self) -> None:
        try:
            for line in lines_within_limits(self._input, self._send):
                for message in self._messages_in(line):
                    self._route(message)
        finally:
            self._for_sdk.put(None)
            self.closed.set()
            self.opened.set()

    def _messages_in(self, line: str) -> list[str]:
        if not line.lstrip().startswith("["):
            return [line]
        try:
            batch = json.loads(line)
        except ValueError:
            return [line]
        with self._writing:
            messages, refusal = self._batches.split(batch)
        if refusal:
            self._send(refusal)
        return messages

    def _route(self, line: str) -> None:
        opening = self._opening
        request = _request_in(line) if opening else None
        if opening and request and (result := opening.result_for(request)) is not None:
            self._answer(request, result)
            return
        self._for_sdk.put(_readable(line))
        if request:
            self.is_sdk_needed = True
            self.opened.set()

    def _answer(self, request: Message, result: Message) -> None:
        self._send(
            json.dumps(
                {"jsonrpc": "2.0", "id": request["id"], "result": result}, separators=(",", ":")
            )
            + "\n"
        )
        if not self._has_replayed:
            self._has_replayed = True
            self._for_sdk.put(_readable(json.dumps(request | {"id": REPLAY_ID})))
        if request["method"] == "tools/list":
            self.opened.set()


def _request_in(line: str) -> Message | None:
    try:
        message = json.loads(line)
    except ValueError:
        return None
    match message:
        case {"jsonrpc": "2.0", "id": str() | int(), "method": str()}:
            return dict(message)
    return None


def _readable(line: str) -> str:
    """The SDK would answer a tool call that is not Unicode with a bare "Parse error"."""
    if line.isascii() and "\\ud" not in line and "\\uD" not in line:
        return line
    request = _request_in(line)
    if request and not _is_unicode(json.dumps(request, ensure_ascii=False)):
        match request:
            case {"method": "tools/call", "params": dict(params)}:
                meta = params.get("_meta") if isinstance(params.get("_meta"), dict) else None
                refusal = {"arguments": {}, "_meta": (meta or {}) | {REFUSAL_KEY: NOT_UNICODE}}
                return json.dumps(request | {"params": params | refusal})
    return line.encode("utf-8", "replace").decode()


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
