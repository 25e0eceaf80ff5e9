"""`signet dream`: a run to the end of the backlog, its preview, and the record of past passes."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import in_scope, viewer_of
from signet_mcp.features.dreaming.backlog import LOOK_AHEAD_ROWS
from signet_mcp.features.dreaming.dreamer import (
    LIMIT_ADVICE,
    DreamTally,
    Ending,
    PassRecord,
    Window,
)
from signet_mcp.features.dreaming.passes import (
    RULES_BATCH,
    DreamerSpec,
    ScopedGraphAccess,
    configured_dreamers,
    spent_today,
    submit,
    window_of,
)
from signet_mcp.features.dreaming.schedule import Schedule
from signet_mcp.features.knowledge.gate import check_batch
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import counted
from signet_store.catalog import Mask
from signet_store.dreams import Dreams, Piece

# Short, because background work makes way for a request that is under way.
PATIENCE_SECONDS = 2.0
PREVIEW_SECONDS = 5.0
CHARACTERS_PER_TOKEN = 4
RECENT_PASSES = 50


class DreamRequest(Request):
    run: args.Name  # The caller's name for it: asking again reports on the same run.
    history: bool = False
    retry: bool = False


class DreamResult(DreamTally, Reply):
    ending: Ending
    problem: str | None
    pending: int
    given_up: int

    def text(self) -> str:
        lines = [f"{self.counts().capitalize()}.", *self.advice()]
        lines += ["`signet review list` shows the proposals."] * bool(self.proposed)
        lines += [f"Still to read: {self.pending:,}."] * bool(self.pending)
        lines += [given_up_advice(self.given_up)] * bool(self.given_up)
        return " ".join([*lines, self.problem or ""]).strip()


@operation("dream", "free", "operator")
def dream(call: Call, request: DreamRequest, schedule: Schedule) -> DreamResult:
    runtime = call.runtime
    runtime.require_unfrozen()
    specs = configured_dreamers(runtime, history=request.history)
    if request.retry and not schedule.is_asked(request.run):
        specs[-1].backlog(call.store).progress.forgive()
    run = schedule.ask(request.run, specs, PATIENCE_SECONDS)
    ending = run.ending if run.finished.is_set() else "unfinished"
    with call.store.lock:
        pending, given_up = count_backlog(runtime, specs)
        reply = DreamResult(ending=ending, problem=run.problem, pending=pending, given_up=given_up)
        for record in list(run.records):
            reply.add(record)
    return reply


def count_backlog(runtime: Runtime, specs: list[DreamerSpec]) -> tuple[int, int]:
    """The rows that some dreamer has yet to read, and those that one gave up on."""
    backlogs = [spec.backlog(runtime.store) for spec in specs]
    unread = np.logical_or.reduce([backlog.unread() for backlog in backlogs])
    return int(unread.sum()), sum(backlog.given_up() for backlog in backlogs)


def given_up_advice(count: int) -> str:
    return (
        f"The model kept failing on {count:,} of the texts: `signet dream --log` says how, "
        "and `signet dream --retry` tries again."
    )


def limit_advice(runtime: Runtime) -> list[str]:
    """What to change, if the model's latest pass over evidence ran into a limit."""
    for stored in Dreams(runtime.store.database).latest_passes(RECENT_PASSES):
        record = PassRecord.model_validate_json(stored)
        if record.dreamer == runtime.settings.dreaming.provider and record.evidence:
            return record.advice(LIMIT_ADVICE)
    return []


class PreviewRequest(Request):
    history: bool = False


class Waiting(Record):
    dreamer: str
    pending: int
    evidence_tokens: int
    # Of a model: its requests, and all that they hold, instructions and schema included.
    requests: int = 0
    tokens: int = 0


class Preview(Reply):
    backlogs: list[Waiting]
    tokens_left: int
    claims: list[str]

    def text(self) -> str:
        rules, *models = self.backlogs
        lines = [f"rules would read {rules.pending:,}, at no cost."]
        lines += ["Its first claims:"] * bool(self.claims) + [f"  {each}" for each in self.claims]
        lines += [
            f"{model.dreamer} would be sent about {model.tokens:,} tokens, instructions included, "
            f"in {counted(model.requests, 'request')}. Answers and repairs cost more. "
            f"{self.tokens_left:,} are left today."
            for model in models
        ]
        return "\n".join([*lines, "Nothing was written or sent."])


@operation("dream_preview", "free", "operator")
def preview(call: Call, request: PreviewRequest, knowledge: KnowledgeBase) -> Preview:
    specs = configured_dreamers(call.runtime, history=request.history)
    backlogs = [_waiting(call, knowledge, spec) for spec in specs]
    left = call.runtime.settings.dreaming.daily_tokens - spent_today(call.runtime)
    return Preview(
        backlogs=backlogs, tokens_left=max(left, 0), claims=_claims(call, knowledge, specs[0])
    )


def _waiting(call: Call, knowledge: KnowledgeBase, spec: DreamerSpec) -> Waiting:
    with call.store.lock:
        unread, passages = spec.backlog(call.store).unread(), call.store.catalog.passages
        size = (passages["stop"] - passages["start"])[unread[passages["evidence"]]].sum()
    tokens = int(size) // CHARACTERS_PER_TOKEN
    waiting = Waiting(dreamer=spec.name, pending=int(unread.sum()), evidence_tokens=tokens)
    if spec.is_model:
        from signet_mcp.features.dreaming.models.dreamer import characters_sent

        evidence = whole = 0
        for window, access in _windows(call, knowledge, spec, unread):
            waiting.requests += 1
            evidence += sum(len(each.text) + len(each.answers) for each in window.excerpts)
            whole += characters_sent(window, access)
        waiting.evidence_tokens = evidence // CHARACTERS_PER_TOKEN
        waiting.tokens = whole // CHARACTERS_PER_TOKEN
    return waiting


def _windows(
    call: Call, knowledge: KnowledgeBase, spec: DreamerSpec, rows: Mask
) -> Iterator[tuple[Window, ScopedGraphAccess]]:
    """The windows that a pass would make of these rows."""
    runtime, backlog = call.runtime, spec.backlog(call.store)
    pieces = list(map(Piece, np.flatnonzero(rows).tolist()))
    while pieces:
        runtime.activity.yield_to_others()
        with call.store.lock:
            work = backlog.batch_of(pieces[:LOOK_AHEAD_ROWS])
            window = window_of(runtime, work)
        pieces[: len(work.touched)] = work.put_off
        if window.excerpts:
            history = spec.inputs.history
            yield window, ScopedGraphAccess(runtime, knowledge, spec.name, work.scope, history)


def _claims(call: Call, knowledge: KnowledgeBase, rules: DreamerSpec) -> list[str]:
    """What the patterns make of the start of the backlog, as far as the caller may read it."""
    with call.store.lock:
        rows = in_scope(call.store.catalog, viewer_of(call, all_projects=True))
        rows &= rules.backlog(call.store).unread()
    claims: list[str] = []
    deadline = time.monotonic() + PREVIEW_SECONDS
    for window, access in _windows(call, knowledge, rules, rows):
        if len(claims) >= RULES_BATCH or time.monotonic() > deadline:
            break
        operations = rules.dreamer(call.runtime).dream(window, access)[:RULES_BATCH]
        for each, outcome in submit(
            partial(check_batch, knowledge, access.author), operations
        ).accepted:
            said = each.payload
            line = f"{said.entity} / {said.aspect} / {said.claim}: {said.value} ({outcome.result})"
            claims += [line] * (outcome.result in ("applied", "proposed"))
    return claims[:RULES_BATCH]


class LogRequest(Request):
    limit: args.Limit = 20


class PassLog(Reply):
    passes: list[PassRecord]

    def text(self) -> str:
        return "\n".join(record.line() for record in self.passes) or "No pass has read anything."


@operation("dream_log", "read", "operator")
def pass_log(call: Call, request: LogRequest) -> PassLog:
    records = Dreams(call.store.database).latest_passes(request.limit)
    return PassLog(passes=list(map(PassRecord.model_validate_json, records)))
