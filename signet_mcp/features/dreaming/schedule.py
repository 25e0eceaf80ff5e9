"""When the leader dreams: on a timer, after a session, and when it is asked to."""

import threading
import time
from collections.abc import Iterator, Sequence

from signet_mcp.core.log import explain
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.capture.live import LiveCapture, wait_until_captured
from signet_mcp.features.dreaming.dreamer import BudgetSpent, Ending, Outage, PassKind, PassRecord
from signet_mcp.features.dreaming.passes import (
    RULES,
    RULES_INPUT,
    DreamerSpec,
    Pass,
    configured_dreamers,
)
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.rules.learner import RuleLearner
from signet_store.dreams import Dreams
from signet_store.evidence import Transition
from signet_store.records import Entry

JOB = "dreaming"
TICK_SECONDS = 5.0
# A leader that was started for one command should answer it, and do nothing else.
SETTLING_SECONDS = 60.0
CAPTURE_SECONDS = 5.0
# A run that was asked for ends when its asker has been gone for this long.
ABANDONED_SECONDS = 5.0
STOPPAGES = {"outage": "dreamer_unavailable", "budget": "dreaming_budget_spent"}


class Run:
    """Content and hygiene passes in turn, for one dreamer after another."""

    def __init__(self, schedule: "Schedule", specs: Sequence[DreamerSpec], *, asked: bool) -> None:
        self._schedule, self._runtime, self._asked = schedule, schedule.runtime, asked
        self._started_at = time.time()
        self.records: list[PassRecord] = []
        self.ending: Ending = "done"
        self.problem: str | None = None
        self.finished = threading.Event()
        self.wanted_until = float("inf")
        self._slices = self._all(specs)

    def step(self) -> None:
        try:
            next(self._slices)
        except StopIteration:
            self.finished.set()
        except Exception as error:
            self.ending, self.problem = "outage", explain(error)
            self._runtime.troubles[STOPPAGES["outage"]] = self.problem
            self.finished.set()

    def _all(self, specs: Sequence[DreamerSpec]) -> Iterator[None]:
        wait_until_captured(self._runtime, self._schedule.capture, CAPTURE_SECONDS)
        while self._schedule.learner.step():
            self._runtime.activity.wait_for_imports()
            self._runtime.activity.wait_until_quiet()
            yield
        for spec in specs:
            try:
                yield from self._alternate(spec)
            except Outage as outage:
                self.ending = "budget" if isinstance(outage, BudgetSpent) else "outage"
                self.problem = str(outage)
                self._schedule.model_rests_until = time.monotonic() + outage.retry_seconds
        if specs == configured_dreamers(self._runtime) or self._asked:
            self._report()

    def _alternate(self, spec: DreamerSpec) -> Iterator[None]:
        """Unasked, a model gets one pass of each kind, so that a backlog is spread over the day."""
        while True:
            before = len(self.records)
            yield from self._pass(spec, "content")
            if self._schedule.graph_changed_for(spec):
                yield from self._pass(spec, "hygiene")
                if not self.records[-1].read:
                    self._schedule.note_tidy(spec)
            is_idle = not any(record.read for record in self.records[before:])
            if is_idle or (spec.is_model and not self._asked):
                return

    def _pass(self, spec: DreamerSpec, kind: PassKind) -> Iterator[None]:
        each = Pass(self._runtime, self._schedule.knowledge, spec, kind)
        self.records.append(each.record)
        yield from each.run(failed_before=self._started_at)

    def _report(self) -> None:
        for ending, code in STOPPAGES.items():
            if self.problem and ending == self.ending:
                self._runtime.troubles[code] = self.problem
            else:
                self._runtime.troubles.pop(code, None)


class Schedule:
    def __init__(
        self, runtime: Runtime, knowledge: KnowledgeBase, capture: LiveCapture, learner: RuleLearner
    ) -> None:
        self.learner = learner
        self.runtime, self.knowledge, self.capture = runtime, knowledge, capture
        self.model_rests_until = 0.0
        self._started_at = time.monotonic()
        self._last_at: float | None = None
        self._session_ended = self._facts_arrived = False
        self._unasked: Run | None = None
        self._asked: dict[str, Run] = {}
        self._tidy_at: dict[DreamerSpec, int] = {}
        runtime.store.evidence.on_added.append(self._evidence_arrived)
        runtime.store.evidence.on_transition.append(self._evidence_changed)

    def session_ended(self) -> None:
        self._session_ended = True
        self.runtime.wake(JOB)

    def ask(self, run_id: str, specs: Sequence[DreamerSpec], patience: float) -> Run:
        """Start the run with this id, or find it again, and wait a while for its end."""
        run = self._asked.setdefault(run_id, Run(self, specs, asked=True))
        run.wanted_until = time.monotonic() + patience + ABANDONED_SECONDS
        self.runtime.wake(JOB)
        run.finished.wait(patience)
        return run

    def is_asked(self, run_id: str) -> bool:
        return run_id in self._asked

    def step(self) -> bool:
        for run_id, run in list(self._asked.items()):
            if run.wanted_until < time.monotonic():
                del self._asked[run_id]
            elif not run.finished.is_set():
                run.step()
                return not run.finished.is_set() or self._has_more()
        if not self.runtime.settings.dreaming.background:
            return False
        if (unasked := self._unasked or self._due()) is None:
            return False
        unasked.step()
        self._unasked = None if unasked.finished.is_set() else unasked
        # Finding nothing to do is not work, and must not keep an idle leader alive.
        if self._unasked and not any(record.read for record in unasked.records):
            self.runtime.wake(JOB)
            return False
        return self._unasked is not None

    def graph_changed_for(self, spec: DreamerSpec) -> bool:
        return self._tidy_at.get(spec) != self._log_length()

    def note_tidy(self, spec: DreamerSpec) -> None:
        self._tidy_at[spec] = self._log_length()

    def _has_more(self) -> bool:
        return any(not run.finished.is_set() for run in list(self._asked.values()))

    def _log_length(self) -> int:
        return len(self.knowledge.graph().ledger.entries)

    def _due(self) -> Run | None:
        now, interval = time.monotonic(), self.runtime.settings.dreaming.interval_seconds
        first_at = self._started_at + min(SETTLING_SECONDS, interval)
        due_at = first_at if self._last_at is None else self._last_at + interval
        specs = [DreamerSpec(RULES, RULES_INPUT)]
        if self._session_ended or now >= due_at:
            self._last_at = now
            specs = configured_dreamers(self.runtime) if now >= self.model_rests_until else specs
        elif not (self._facts_arrived and now >= first_at):
            return None
        self._session_ended = self._facts_arrived = False
        return Run(self, specs, asked=False)

    def _evidence_arrived(self, entries: Sequence[Entry]) -> None:
        if any(entry.evidence.structured for entry in entries):
            self._facts_arrived = True
            self.runtime.wake(JOB)

    def _evidence_changed(self, numbers: Sequence[int], transition: Transition) -> None:
        """A cursor may have passed these rows while they could not be read."""
        if transition in ("active", "released"):
            Dreams(self.runtime.store.database).read_again(numbers)
