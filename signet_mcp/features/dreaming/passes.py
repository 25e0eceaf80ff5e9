"""One bounded pass. Each window's claims, cursor and record are written in one transaction."""

from collections.abc import Iterator, Sequence
from functools import partial

from signet_mcp.dreaming.backlog import Helping
from signet_mcp.dreaming.desk import ScopedDesk, ScopedView
from signet_mcp.dreaming.dreamer import BudgetSpent, Outage, Unusable, Window
from signet_mcp.dreaming.records import DreamTally, Ending, PassKind, PassRecord
from signet_mcp.dreaming.roster import Member
from signet_mcp.dreaming.submitting import submit
from signet_mcp.dreaming.untidy import scopes_of, unreviewed
from signet_mcp.knowledge.entries import Scope
from signet_mcp.knowledge.gate import apply_batch
from signet_mcp.knowledge.operations import GraphOperation
from signet_mcp.runtime import Runtime
from signet_mcp.scope.projects import project_name
from signet_store.dreams import Dreams

MOST_WINDOWS = 10
# The gate holds the store's lock, so a long list from the rules goes to it in parts.
RULES_BATCH = 20


class Pass:
    """Its methods yield between windows, which is where requests get their turn."""

    def __init__(self, runtime: Runtime, member: Member, kind: PassKind) -> None:
        self._runtime, self._store, self._member = runtime, runtime.store, member
        self._backlog = member.backlog(runtime.store)
        self.record = PassRecord(dreamer=member.name, kind=kind)

    def run(self, failed_before: float) -> Iterator[None]:
        try:
            yield from self._read(failed_before) if self.record.kind == "content" else self._tidy()
        except Outage as outage:
            self._end("budget" if isinstance(outage, BudgetSpent) else "outage")
            raise
        if self.record.read:
            self._end("done")

    def _read(self, failed_before: float) -> Iterator[None]:
        windows = 0
        while windows < MOST_WINDOWS:
            with self._store.lock:
                if (helping := self._backlog.next_helping(failed_before)) is None:
                    return
                window = window_of(self._runtime, helping)
            self._consume(helping, window)
            windows += bool(window.excerpts)
            yield

    def _consume(self, helping: Helping, window: Window) -> None:
        desk, ids = self._desk(helping.scope), {excerpt.id for excerpt in window.excerpts}
        operations = self._dream(window, desk) if ids else []
        *early, last = self._batches(operations or [])
        for batch in early:  # After a kill these come again, and the gate finds them unchanged.
            self._write(desk, batch)
            self._runtime.activity.wait_for_lull()
        with self._store.transaction():
            self._runtime.require_unfrozen()
            doubtful = self._write(desk, last)
            excluded = ids if operations is None else ids & doubtful
            self._backlog.consume(helping, excluded)
            self.record.evidence += sorted(ids)
            self.record.excluded += sorted(excluded)
            self._save(DreamTally(read=len(ids)))

    def _tidy(self) -> Iterator[None]:
        progress, windows = self._backlog.progress, 0
        for scope in scopes_of(self._runtime):
            with self._store.lock:
                view = ScopedView(self._runtime, scope, self._member.diet.history)
                findings, flags = unreviewed(view, progress.reviewed())
                project = project_name(self._store, scope.project)
            if findings or flags:
                window = Window(project, (), [*findings.values()], [*flags.values()])
                self._review(self._desk(scope), window, [*findings, *flags])
                if (windows := windows + 1) == MOST_WINDOWS:
                    return
            yield

    def _review(self, desk: ScopedDesk, window: Window, digests: list[str]) -> None:
        operations = self._dream(window, desk)
        with self._store.transaction():
            self._write(desk, operations or [])
            self._backlog.progress.mark_reviewed(digests)
            self._save(DreamTally(read=len(digests)))

    def _dream(self, window: Window, desk: ScopedDesk) -> list[GraphOperation] | None:
        try:
            return self._member.dreamer(self._runtime).dream(window, desk)
        except Unusable as unusable:
            self.record.add(DreamTally(refused={unusable.flaw: 1}))
            return None

    def _batches(self, operations: list[GraphOperation]) -> list[list[GraphOperation]]:
        if self._member.is_model or not operations:
            return [operations]
        return [operations[n : n + RULES_BATCH] for n in range(0, len(operations), RULES_BATCH)]

    def _write(self, desk: ScopedDesk, operations: Sequence[GraphOperation]) -> set[str]:
        """Returns the evidence that is worth another try. The rules would only say the same."""
        verdicts = submit(partial(apply_batch, self._runtime, desk.author), operations)
        for _, outcome in verdicts.accepted:
            if outcome.result in ("applied", "proposed") and outcome.operation != "flag":
                self.record.add(DreamTally.model_validate({outcome.result: 1}))
                self.record.written.append(outcome.id)
        for _, fault in verdicts.refused:
            self.record.add(DreamTally(refused={fault: 1}))
        mendable = (operation for operation, fault in verdicts.refused if fault != "tombstoned")
        cited = {citation.source_ref for operation in mendable for citation in operation.evidence}
        return cited if self._member.is_model else set()

    def _desk(self, scope: Scope) -> ScopedDesk:
        def on_spend(tokens: int) -> None:
            self._save(DreamTally(tokens=tokens))

        name, history = self.record.dreamer, self._member.diet.history
        return ScopedDesk(self._runtime, name, scope, history, on_spend)

    def _end(self, ending: Ending) -> None:
        self.record.ending = ending
        with self._store.transaction():
            self._save(DreamTally())
            Dreams(self._store.database).drop_old_passes(self.record.time)

    def _save(self, more: DreamTally) -> None:
        record = self.record
        record.add(more)
        if record.read or record.tokens or record.ending == "outage":
            Dreams(self._store.database).save_pass(record.id, record.time, record.model_dump_json())


def window_of(runtime: Runtime, helping: Helping) -> Window:
    excerpts = sorted((excerpt for _, excerpt in helping.read), key=lambda excerpt: excerpt.time)
    return Window(project_name(runtime.store, helping.scope.project), excerpts)
