"""One bounded pass. Each window's claims, cursor and record are written in one transaction."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import partial
from typing import NamedTuple

from signet_mcp.core.projects import project_name
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import Viewer
from signet_mcp.features.dreaming.backlog import Backlog, InputPolicy, WorkBatch
from signet_mcp.features.dreaming.dreamer import (
    BudgetSpent,
    Dreamer,
    DreamTally,
    Ending,
    Outage,
    PassKind,
    PassRecord,
    Unusable,
    Window,
)
from signet_mcp.features.dreaming.rules.reversals import reversed_claims
from signet_mcp.features.dreaming.tools import MOST_RELATED_CLAIMS, runbook
from signet_mcp.features.knowledge.citations import Author, OperationOutcome
from signet_mcp.features.knowledge.gate import apply_batch, check_batch
from signet_mcp.features.knowledge.hygiene import open_flags
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import Said, Scope, Words, digest
from signet_mcp.features.knowledge.operations import Fault, GraphOperation, Refusal
from signet_mcp.features.knowledge.proposals import waiting_proposals
from signet_mcp.features.knowledge.review import (
    Finding,
    Flag,
    find_hygiene_issues,
    flag_record,
)
from signet_mcp.features.knowledge.view import View
from signet_store.dreams import Dreams
from signet_store.store import Store


class Budget:
    def __init__(self, runtime: Runtime, on_spend: Callable[[int], None]) -> None:
        self._runtime, self._on_spend = runtime, on_spend
        self._day, self._reserved = _today(), 0

    def reserve(self, tokens: int) -> None:
        spent, cap = spent_today(self._runtime), self._runtime.settings.dreaming.daily_tokens
        if spent + tokens > cap:
            raise BudgetSpent(
                f"Dreaming has spent {spent:,} of today's {cap:,} tokens, and its next request "
                f"may take {tokens:,}. It goes on tomorrow (UTC), or raise dreaming.daily_tokens."
            )
        self._day, self._reserved = _today(), 0
        self.settle(tokens)

    def settle(self, tokens: int) -> None:
        with self._runtime.store.transaction():
            Dreams(self._runtime.store.database).spend(self._day, tokens - self._reserved)
            self._on_spend(tokens - self._reserved)
        self._reserved = tokens


def spent_today(runtime: Runtime) -> int:
    return Dreams(runtime.store.database).spent(_today())


def _today() -> date:
    return datetime.now(UTC).date()


class ScopedView(View):
    """An agent's own claims in one scope, less those that a dreamer may not be sent."""

    def __init__(self, knowledge: KnowledgeBase, scope: Scope, history: bool) -> None:
        runtime = knowledge.runtime
        super().__init__(knowledge, Viewer(scope.agent, [], project_ids(runtime, scope)))
        rows = runtime.store.catalog.rows
        if not scope.private:
            self._rows &= ~rows.flag("private")
        if not history:
            self._rows &= ~rows.flag("imported")


class ScopedGraphAccess:
    def __init__(
        self,
        runtime: Runtime,
        knowledge: KnowledgeBase,
        dreamer: str,
        scope: Scope,
        history: bool,
        on_spend: Callable[[int], None] = lambda tokens: None,
    ) -> None:
        self._knowledge = knowledge
        self._runtime, self._scope, self._history = runtime, scope, history
        self.author = Author(scope.agent, dreamer, project_ids(runtime, scope))
        budget = Budget(runtime, on_spend)
        self.reserve, self.settle = budget.reserve, budget.settle

    def runbook(self, *chapters: str) -> str:
        return runbook(self._runtime, self._scope.agent, chapters)

    def waiting(self) -> list[Words]:
        with self._runtime.store.lock:
            view = ScopedView(self._knowledge, self._scope, self._history)
            bodies = (entry.body for entry in waiting_proposals(view)[:MOST_WAITING])
            return [body.words for body in bodies if isinstance(body, Said) and body.words]

    def related(self, text: str) -> list[Words]:
        with self._runtime.store.lock:
            view = ScopedView(self._knowledge, self._scope, self._history)
            claims = view.related([text], MOST_RELATED_CLAIMS)
            return [claim.words for claim in claims if claim.kind == "claim"]

    def check(self, operations: Sequence[GraphOperation]) -> None:
        check_batch(self._knowledge, self.author, operations)


def project_ids(runtime: Runtime, scope: Scope) -> list[str]:
    with runtime.store.lock:
        project = runtime.store.projects.find(scope.project) if scope.project else None
    return project.ids if project else []


Gate = Callable[[Sequence[GraphOperation]], list[OperationOutcome]]


@dataclass
class Verdicts:
    accepted: list[tuple[GraphOperation, OperationOutcome]] = field(default_factory=list)
    refused: list[tuple[GraphOperation, Fault]] = field(default_factory=list)


def submit(gate: Gate, operations: Sequence[GraphOperation]) -> Verdicts:
    """A refused batch writes nothing. It is sent again without the operation at fault."""
    verdicts, batch = Verdicts(), list(operations)
    while batch and not verdicts.accepted:
        try:
            verdicts.accepted = list(zip(batch, gate(batch), strict=True))
        except Refusal as refusal:
            verdicts.refused.append((batch.pop(refusal.index), refusal.fault))
            batch = [_renumbered(operation, refusal.index) for operation in batch]
    return verdicts


def _renumbered(operation: GraphOperation, dropped: int) -> GraphOperation:
    """An operation names a flag of its own batch by position."""
    _, is_positional, position = (operation.provenance or "").partition("$")
    if not (is_positional and position.isdecimal()) or int(position) < dropped:
        return operation
    moved = f"attention:${int(position) - 1}" if int(position) > dropped else None
    return operation.model_copy(update={"provenance": moved})


MOST_AT_ONCE = 10


class HygieneWork(NamedTuple):
    findings: dict[str, Finding]  # By digest, as are the flags.
    flags: dict[str, Flag]


def scopes_of(runtime: Runtime, knowledge: KnowledgeBase) -> list[Scope]:
    """Global and shared scopes first, because the narrower ones see their findings too."""
    with runtime.store.lock:
        scopes = {claim.slot.scope for claim in knowledge.graph().index.active}
    return sorted(scopes, key=lambda scope: (scope.private, scope.project or "", scope.agent))


def unreviewed(view: ScopedView, reviewed: set[str]) -> HygieneWork:
    findings = {_digest(view, finding): finding for finding in find_hygiene_issues(view)}
    flags = {entry.id: (entry, flag) for entry, flag in open_flags(view)}
    new = [key for key in (*findings, *flags) if key not in reviewed][:MOST_AT_ONCE]
    return HygieneWork(
        {key: findings[key] for key in new if key in findings},
        {key: flag_record(view, *flags[key]) for key in new if key in flags},
    )


def _digest(view: ScopedView, finding: Finding) -> str:
    """The same names in another project are another finding."""
    entities = [each for name in finding.entities for each in view.entities_named(name)]
    scopes = {str(claim.slot.scope) for claim in view.touching(entities)}
    return digest(*sorted(scopes), *finding.entities, *finding.claims)


RULES = "rules"
RULES_INPUT = InputPolicy(window_characters=40_000, history=True)


class DreamerSpec(NamedTuple):
    name: str
    inputs: InputPolicy

    @property
    def is_model(self) -> bool:
        return self.name != RULES

    def backlog(self, store: Store) -> Backlog:
        return Backlog(store, self.name, self.inputs)

    def dreamer(self, runtime: Runtime) -> Dreamer:
        """Imported here, so that a leader starts without compiling patterns or loading HTTP."""
        if self.is_model:
            from signet_mcp.features.dreaming.models.dreamer import ModelDreamer

            return ModelDreamer(runtime, self.name)
        from signet_mcp.features.dreaming.rules.dreamer import RulesDreamer

        return RulesDreamer()


def configured_dreamers(runtime: Runtime, *, history: bool = False) -> list[DreamerSpec]:
    settings, specs = runtime.settings.dreaming, [DreamerSpec(RULES, RULES_INPUT)]
    if settings.provider != RULES:
        inputs = InputPolicy(
            settings.window_characters,
            history or settings.history,
            settings.other_text,
            surroundings=True,
            candidates_only=settings.prompts == "candidates",
        )
        specs.append(DreamerSpec(settings.provider, inputs))
    return specs


MOST_WINDOWS = 10
MOST_WAITING = 10
# The gate holds the store's lock, so a long list from the patterns goes to it in parts.
RULES_BATCH = 20


class Pass:
    """Its methods yield between windows, which is where requests get their turn."""

    def __init__(
        self, runtime: Runtime, knowledge: KnowledgeBase, spec: DreamerSpec, kind: PassKind
    ) -> None:
        self._knowledge = knowledge
        self._runtime, self._store, self._spec = runtime, runtime.store, spec
        self._backlog = spec.backlog(runtime.store)
        self.record = PassRecord(dreamer=spec.name, kind=kind)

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
                if (work := self._backlog.next_batch(failed_before)) is None:
                    break
                window = window_of(self._runtime, work)
            self._consume(work, window)
            windows += bool(window.excerpts)
            yield
        if windows < MOST_WINDOWS and not self._spec.is_model:
            yield from self._end_reversed_claims()

    def _end_reversed_claims(self) -> Iterator[None]:
        """Last, so that both sides have been read for what they say."""
        while self._knowledge.reversals.step():
            yield
        with self._store.lock:
            endings = list(reversed_claims(self._knowledge.graph()))
        for scope, operation in endings:
            with self._store.transaction():
                self._write(self._access(scope), [operation])

    def _consume(self, work: WorkBatch, window: Window) -> None:
        access, ids = self._access(work.scope), {excerpt.id for excerpt in window.excerpts}
        operations = self._dream(window, access) if ids else []
        *early, last = self._batches(operations or [])
        for batch in early:  # After a kill these come again, and the gate finds them unchanged.
            self._write(access, batch)
            self._runtime.activity.wait_until_quiet()
        with self._store.transaction():
            self._runtime.require_unfrozen()
            doubtful = self._write(access, last)
            excluded = ids if operations is None else ids & doubtful
            self._backlog.consume(work, excluded)
            self.record.evidence += sorted(ids)
            self.record.excluded += sorted(excluded)
            self._save(DreamTally(read=len(ids)))

    def _tidy(self) -> Iterator[None]:
        progress, windows = self._backlog.progress, 0
        for scope in scopes_of(self._runtime, self._knowledge):
            with self._store.lock:
                view = ScopedView(self._knowledge, scope, self._spec.inputs.history)
                findings, flags = unreviewed(view, progress.reviewed())
                project = project_name(self._store, scope.project)
            if findings or flags:
                window = Window(project, (), [*findings.values()], [*flags.values()])
                self._review(self._access(scope), window, [*findings, *flags])
                if (windows := windows + 1) == MOST_WINDOWS:
                    return
            yield

    def _review(self, access: ScopedGraphAccess, window: Window, digests: list[str]) -> None:
        operations = self._dream(window, access)
        with self._store.transaction():
            self._write(access, operations or [])
            self._backlog.progress.mark_reviewed(digests)
            self._save(DreamTally(read=len(digests)))

    def _dream(self, window: Window, access: ScopedGraphAccess) -> list[GraphOperation] | None:
        try:
            return self._spec.dreamer(self._runtime).dream(window, access)
        except Unusable as unusable:
            self.record.add(DreamTally(refused={unusable.flaw: 1}))
            return None

    def _batches(self, operations: list[GraphOperation]) -> list[list[GraphOperation]]:
        if self._spec.is_model or not operations:
            return [operations]
        return [operations[n : n + RULES_BATCH] for n in range(0, len(operations), RULES_BATCH)]

    def _write(self, access: ScopedGraphAccess, operations: Sequence[GraphOperation]) -> set[str]:
        """Returns the evidence that is worth another try. Patterns would only say the same."""
        verdicts = submit(partial(apply_batch, self._knowledge, access.author), operations)
        for _, outcome in verdicts.accepted:
            if outcome.result in ("applied", "proposed") and outcome.operation != "flag":
                self.record.add(DreamTally.model_validate({outcome.result: 1}))
                self.record.written.append(outcome.id)
        for _, fault in verdicts.refused:
            self.record.add(DreamTally(refused={fault: 1}))
        mendable = (operation for operation, fault in verdicts.refused if fault != "tombstoned")
        cited = {citation.source_ref for operation in mendable for citation in operation.evidence}
        return cited if self._spec.is_model else set()

    def _access(self, scope: Scope) -> ScopedGraphAccess:
        def on_spend(tokens: int) -> None:
            self._save(DreamTally(tokens=tokens))

        name, history = self.record.dreamer, self._spec.inputs.history
        return ScopedGraphAccess(self._runtime, self._knowledge, name, scope, history, on_spend)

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


def window_of(runtime: Runtime, work: WorkBatch) -> Window:
    excerpts = sorted((excerpt for _, excerpt in work.read), key=lambda excerpt: excerpt.time)
    return Window(project_name(runtime.store, work.scope.project), excerpts)
