"""A dreamer's access to the graph and the budget, for one window."""

from collections.abc import Callable, Sequence

from signet_mcp.dreaming.budget import Budget
from signet_mcp.knowledge.batch import Author
from signet_mcp.knowledge.entries import Scope, Words
from signet_mcp.knowledge.gate import check_batch
from signet_mcp.knowledge.operations import GraphOperation
from signet_mcp.knowledge.session import MOST_RELATED_CLAIMS, runbook
from signet_mcp.knowledge.view import View
from signet_mcp.memory.visibility import Viewer
from signet_mcp.runtime import Runtime


class ScopedView(View):
    """An agent's own claims in one scope, less those that a dreamer may not be sent."""

    def __init__(self, runtime: Runtime, scope: Scope, history: bool) -> None:
        super().__init__(runtime, Viewer(scope.agent, [], project_ids(runtime, scope)))
        rows = runtime.store.catalog.rows
        if not scope.private:
            self._rows &= ~rows.flag("private")
        if not history:
            self._rows &= ~rows.flag("imported")


class ScopedDesk:
    def __init__(
        self,
        runtime: Runtime,
        dreamer: str,
        scope: Scope,
        history: bool,
        on_spend: Callable[[int], None] = lambda tokens: None,
    ) -> None:
        self._runtime, self._scope, self._history = runtime, scope, history
        self.author = Author(scope.agent, dreamer, project_ids(runtime, scope))
        budget = Budget(runtime, on_spend)
        self.reserve, self.settle = budget.reserve, budget.settle

    def runbook(self) -> str:
        return runbook(self._runtime, self._scope.agent)

    def related(self, text: str) -> list[Words]:
        with self._runtime.store.lock:
            view = ScopedView(self._runtime, self._scope, self._history)
            claims = view.related([text], MOST_RELATED_CLAIMS)
            return [claim.words for claim in claims if claim.kind == "claim"]

    def check(self, operations: Sequence[GraphOperation]) -> None:
        check_batch(self._runtime, self.author, operations)


def project_ids(runtime: Runtime, scope: Scope) -> list[str]:
    with runtime.store.lock:
        project = runtime.store.projects.find(scope.project) if scope.project else None
    return project.ids if project else []
