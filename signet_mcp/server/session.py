"""One client's MCP session, without the SDK.

The SDK takes a second to import, where a harness may wait a quarter of one, and adds 55 MiB to
each server. `tests/server/test_conformance.py` holds these replies to the SDK's own.
"""

import sys
import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from signet_mcp.server import jsonrpc, revisions
from signet_mcp.server.changes import Changes
from signet_mcp.server.handlers import Handlers
from signet_mcp.server.jsonrpc import Message, ProtocolError, RequestId

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Called once for each message: with its reply, or with None if it is to have none.
Respond = Callable[[Message | None], None]

MAX_WORKERS = 32
# These wait for the leader or for a command, so they run beside the thread that reads.
BLOCKING = ("tools/call", "prompts/get", "resources/read")
LISTINGS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
HANDSHAKE_METHODS = ("initialize", "ping", "resources/subscribe", "resources/unsubscribe")
MODERN_METHODS = ("server/discover", "subscriptions/listen")
LIST_EVENTS = ("toolsListChanged", "promptsListChanged", "resourcesListChanged")


class _Request(NamedTuple):
    id: RequestId
    method: str
    params: Message
    respond: Respond
    cancelled: threading.Event


class Session:
    """`receive` and `close` are for one thread."""

    def __init__(self, handlers: Handlers, changes: Changes) -> None:
        self._handlers = handlers
        self._changes = changes
        # The first request decides the era for the whole connection.
        self._is_modern: bool | None = None
        self._is_initialized = False
        # Whoever pops a request answers it, so that it is answered once.
        self._unanswered: dict[threading.Event, _Request] = {}
        # Set once the client has its tools, or has gone on without listing them.
        self.opened = threading.Event()

    def receive(self, message: Any, respond: Respond) -> None:
        match message:
            case {"method": str(method)} if _is_notification(message):
                self._note(method, message.get("params"))
                respond(None)
            case {"id": request_id, "method": _} if not _is_request(message):
                refusal = ProtocolError(jsonrpc.INVALID_REQUEST, "Invalid request")
                respond(refusal.reply_to(request_id if jsonrpc.is_id(request_id) else None))
            case {"id": request_id, "method": method}:
                params = message.get("params") or {}
                self._start(_Request(request_id, method, params, respond, threading.Event()))
            case _:
                respond(None)

    def close(self) -> None:
        closed = ProtocolError(jsonrpc.CONNECTION_CLOSED, "Connection closed")
        for request in self._unanswered.copy().values():
            self._settle(request, closed.reply_to(request.id))

    def _note(self, method: str, params: Any) -> None:
        match method, params:
            case "notifications/initialized", _ if not self._is_modern:
                self._is_initialized = True
                self._changes.open_session()
            case "notifications/cancelled", {"requestId": str() | int() as request_id}:
                self._changes.close_stream(request_id)
                for request in self._unanswered.copy().values():
                    if str(request.id) == str(request_id):  # Some clients quote a number.
                        self._settle(request, None)
                        request.cancelled.set()

    def _start(self, request: _Request) -> None:
        self._unanswered[request.cancelled] = request
        try:
            self._admit(request.method, request.params)
        except ProtocolError as error:
            self._settle(request, error.reply_to(request.id))
            return
        if request.method in BLOCKING:
            self._workers.submit(self._answer, request)
        else:
            self._answer(request)
        if request.method == "tools/list" or request.method in BLOCKING:
            self.opened.set()

    def _admit(self, method: str, params: Message) -> None:
        if self._is_modern is None:
            self._is_modern = revisions.has_envelope(method, params)
        if self._is_modern:
            revisions.require_envelope(method, params)
        else:
            revisions.require_no_envelope(method, params)
        of_era = MODERN_METHODS if self._is_modern else HANDSHAKE_METHODS
        if method not in (*BLOCKING, *LISTINGS, *of_era):
            raise ProtocolError(jsonrpc.METHOD_NOT_FOUND, "Method not found", method)
        if not (self._is_modern or self._is_initialized or method in ("initialize", "ping")):
            raise ProtocolError(jsonrpc.INVALID_PARAMS, "Send `initialize` first.", "")

    def _answer(self, request: _Request) -> None:
        if request.cancelled.is_set():
            return
        try:
            result = self._result(request)
        except ProtocolError as error:
            if self._is_modern and error.code == jsonrpc.RESOURCE_NOT_FOUND:
                error.code = jsonrpc.INVALID_PARAMS
            self._settle(request, error.reply_to(request.id))
        except Exception:
            sys.excepthook(*sys.exc_info())  # To the harness's log; it may quote a vault value.
            failure = ProtocolError(jsonrpc.INTERNAL_ERROR, "Internal server error")
            self._settle(request, failure.reply_to(request.id))
        else:
            if result is not None and self._is_modern:
                result = revisions.modern_result(request.method, result)
            reply = {"jsonrpc": "2.0", "id": request.id, "result": result}
            self._settle(request, None if result is None else reply)

    def _result(self, request: _Request) -> Message | None:
        """None for a stream, which has no result while it is open."""
        handlers, arguments = self._handlers, request.params.get("arguments")
        arguments = {} if arguments is None else arguments
        match request.method, request.params:
            case "tools/call", {"name": str(name)} if isinstance(arguments, dict):
                return handlers.call_tool(name, arguments, request.cancelled)
            case "prompts/get", {"name": str(name)} if _holds_text(arguments, dict):
                return handlers.get_prompt(name, arguments)
            case "resources/read", {"uri": str(uri)}:
                return handlers.read_resource(uri)
            case "tools/list", _:
                return handlers.list_tools()
            case "prompts/list", _:
                return handlers.list_prompts()
            case "resources/list", _:
                return handlers.list_resources()
            case "resources/templates/list", _:
                return handlers.list_resource_templates()
        return self._result_about_session(request)

    def _result_about_session(self, request: _Request) -> Message | None:
        match request.method, request.params:
            case "initialize", {
                "protocolVersion": str(asked),
                "capabilities": dict(),
                "clientInfo": {"name": str(), "version": str()},
            }:
                self._is_initialized = True
                return revisions.handshake(asked)
            case "server/discover", _:
                return revisions.discovery()
            case "ping", _:
                return {}
            case "resources/subscribe", {"uri": str(uri)}:
                self._changes.subscribe(uri)
                return {}
            case "resources/unsubscribe", {"uri": str(uri)}:
                self._changes.unsubscribe(uri)
                return {}
            case "subscriptions/listen", {"notifications": dict(asked)} if _holds_text(
                uris := asked.get("resourceSubscriptions") or [], list
            ):
                wanted: Message = {event: True for event in LIST_EVENTS if asked.get(event)}
                resources = {"resourceSubscriptions": uris} if uris else {}
                self._changes.open_stream(request.id, wanted | resources)
                return None
        raise ProtocolError(jsonrpc.INVALID_PARAMS, "Invalid request parameters", "")

    def _settle(self, request: _Request, reply: Message | None) -> None:
        if self._unanswered.pop(request.cancelled, None):
            request.respond(reply)

    @cached_property
    def _workers(self) -> "Executor":
        from concurrent.futures import ThreadPoolExecutor  # The opening replies need not wait.

        return ThreadPoolExecutor(MAX_WORKERS)


def _is_notification(message: Message) -> bool:
    """Some clients give a notification a null id."""
    is_named_so = message["method"].startswith("notifications/")
    return "id" not in message or (is_named_so and not jsonrpc.is_id(message["id"]))


def _is_request(message: Message) -> bool:
    return (
        message.get("jsonrpc") == "2.0"
        and jsonrpc.is_id(message["id"])
        and isinstance(message["method"], str)
        and isinstance(message.get("params"), dict | None)
    )


def _holds_text(value: Any, kind: type[Any]) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, kind) and all(isinstance(item, str) for item in items)
