"""Running a request's operation: who may, under which lock, exactly once, and masked."""

from contextlib import ExitStack, nullcontext, suppress
from dataclasses import fields

from signet_mcp.core.activity import Activity, StepDownForErasure
from signet_mcp.core.log import explain
from signet_mcp.core.operation import Call, Caller
from signet_mcp.core.vault_values import ReplyMask
from signet_mcp.errors import SignetError
from signet_mcp.leader.jobs import running
from signet_mcp.leader.registry import assemble, open_runtime
from signet_mcp.schema import Reply, parse_request
from signet_mcp.transport.frames import Frame
from signet_mcp.workspace import Workspace
from signet_store.errors import StoreError


class Dispatcher:
    def __init__(self, workspace: Workspace, activity: Activity) -> None:
        with ExitStack() as stack:
            self._runtime = runtime = open_runtime(workspace, activity)
            stack.callback(runtime.store.close)
            self._idle_limit = runtime.settings.leader.idle_exit_seconds
            features = assemble(runtime, stack)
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
        """Every reply and every error leaves through here."""
        try:
            reply = self._run(frame)
        except StepDownForErasure:
            reply = {}  # The client asks the next leader.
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

    def _run(self, frame: Frame) -> Frame:
        operation = self._operations.get(frame["operation"])
        if operation is None:
            raise SignetError(
                f"The running Signet has no operation {frame['operation']!r}. "
                "Run `signet stop`, then try again."
            )
        request = parse_request(operation.request, frame["arguments"])
        operation.authorize(self._call(frame).caller, request)
        store = self._runtime.store
        try:
            self._runtime.settings  # noqa: B018 - a broken settings file stops every call alike.
        except SignetError as error:
            return {"error": explain(error), "failed": True}
        if (access := operation.access_for(request)) != "write":
            with store.lock if access == "read" else nullcontext():
                return _framed(operation.run(self._call(frame), request))
        with store.transaction():
            if frame.get("retry") and (receipt := store.receipts.find(frame["id"])):
                return receipt
            self._runtime.require_unfrozen()
            reply = _framed(operation.run(self._call(frame), request))
            store.receipts.issue(frame["id"], reply)
            return reply

    def _call(self, frame: Frame) -> Call:
        known = {field.name for field in fields(Caller)}
        caller = Caller(**{name: value for name, value in frame["caller"].items() if name in known})
        return Call(self._runtime, caller)


def _framed(reply: Reply) -> Frame:
    return {"result": reply.model_dump(mode="json", exclude_none=True), "text": reply.text()}
