"""Running a request's operation: who may, under which lock, exactly once, and masked."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from typing import Any

from signet_mcp.core.activity import Activity, StepDownForErasure
from signet_mcp.core.log import explain
from signet_mcp.core.operation import Call, Caller, Operation
from signet_mcp.core.vault_values import ReplyMask
from signet_mcp.errors import Forbidden, SignetError
from signet_mcp.features.team.tokens import InvalidToken, Tokens
from signet_mcp.leader.jobs import running
from signet_mcp.leader.registry import assemble, open_runtime
from signet_mcp.leader.remote import RemoteCall, caller_of, note_caller, token_of
from signet_mcp.schema import Reply, Request, parse_request
from signet_mcp.transport.frames import Frame
from signet_mcp.transport.remote import REMOTE
from signet_mcp.workspace import Workspace
from signet_store.errors import StoreError

# What a client on this machine says of itself.
LOCAL_CALLER = ("agent", "cwd", "harness", "person")


class Dispatcher:
    def __init__(self, workspace: Workspace, activity: Activity) -> None:
        with ExitStack() as stack:
            self._runtime = runtime = open_runtime(workspace, activity)
            stack.callback(runtime.store.close)
            self._idle_limit = runtime.settings.leader.idle_exit_seconds
            self._tokens = Tokens(workspace)
            features, self._team = assemble(runtime, stack, self._tokens)
            self._operations = {op.name: op for each in features for op in each.operations}
            self._mask = ReplyMask(runtime)
            for feature in features:
                for service in feature.services:
                    stack.enter_context(service(runtime))
            stack.enter_context(running([job for each in features for job in each.jobs], runtime))
            self.close = stack.pop_all().close

    def idle_limit(self) -> float:
        with suppress(SignetError):
            self._idle_limit = self._runtime.settings.leader.idle_exit_seconds
        return self._idle_limit

    def answer(self, frame: Frame) -> Frame:
        if frame.get("operation") != REMOTE:
            return self._reply(self._run_local, frame)
        # Wrapped, so that the HTTP server learns what kind of refusal it is.
        reply = self._reply(self._run_remote, frame)
        return reply and {"result": reply, "text": ""}

    def _reply(self, run: Callable[[Frame], Frame], frame: Frame) -> Frame:
        """Every reply and every error leaves through here."""
        try:
            reply = run(frame)
        except StepDownForErasure:
            reply = {}  # The client asks the next leader.
        except InvalidToken as error:
            reply = {"error": explain(error), "unauthorized": True}
        except Forbidden as error:
            reply = {"error": explain(error), "forbidden": True}
        except SignetError as error:
            reply = {"error": explain(error)}
        except Exception as error:
            reply = {"error": explain(error), "failed": True}
            if isinstance(error, StoreError):
                if self._runtime.activity.stopping.is_set():
                    return {}  # The store closed under the call, so its client should try again.
                # DuckDB may refuse everything from here on; the next leader opens it afresh.
                self._runtime.activity.stopping.set()
        return self._mask(reply)

    def _run_local(self, frame: Frame) -> Frame:
        operation = self._operations.get(frame["operation"])
        if operation is None:
            raise SignetError(
                f"The running Signet has no operation {frame['operation']!r}. "
                "Run `signet stop`, then try again."
            )
        caller = Caller(**{k: v for k, v in frame["caller"].items() if k in LOCAL_CALLER})
        return self._run(operation, frame["arguments"], caller, frame["id"], frame.get("retry"))

    def _run_remote(self, frame: Frame) -> Frame:
        sent = parse_request(RemoteCall, frame["arguments"])
        token = token_of(sent, self._tokens)
        operation = self._operations.get(sent.operation)
        if operation is None or not operation.remote:
            raise Forbidden(
                f"{sent.operation[:80]!r} is not offered over HTTP. "
                "Ask the server's owner to do it there."
            )
        caller = caller_of(self._runtime, token, sent)
        if operation.name != "whoami":  # The HTTP server asks that, before it knows the harness.
            note_caller(self._runtime, caller)
        # A client's own id finds no receipt but those of its token, and of this operation.
        request_id = f"{token.hash} {operation.name} {sent.id}" if sent.id else frame["id"]
        is_retry = bool(sent.id or frame.get("retry"))
        return self._run(operation, sent.arguments, caller, request_id, is_retry)

    def _run(
        self,
        operation: Operation[Any, Any],
        arguments: Frame,
        caller: Caller,
        request_id: str,
        is_retry: bool | None,
    ) -> Frame:
        request = parse_request(operation.request, arguments)
        operation.authorize(caller, request)
        try:
            self._runtime.settings  # noqa: B018 - a broken settings file stops every call alike.
        except SignetError as error:
            return {"error": explain(error), "failed": True}
        run = partial(self._perform, operation, request, caller, request_id, is_retry)
        if caller.is_remote:
            return run()
        return self._team.around(
            operation.name, run, reads=operation.access_for(request) != "write"
        )

    def _perform(
        self,
        operation: Operation[Any, Any],
        request: Request,
        caller: Caller,
        request_id: str,
        is_retry: bool | None,
    ) -> Frame:
        store = self._runtime.store
        if (access := operation.access_for(request)) != "write":
            with store.lock if access == "read" else nullcontext():
                return _framed(operation.run(Call(self._runtime, caller), request))
        with store.transaction():
            if is_retry and (receipt := store.receipts.find(request_id)):
                return receipt
            self._runtime.require_unfrozen()
            reply = _framed(operation.run(Call(self._runtime, caller), request))
            store.receipts.issue(request_id, reply)
            return reply


def _framed(reply: Reply) -> Frame:
    return {"result": reply.model_dump(mode="json", exclude_none=True), "text": reply.text()}
