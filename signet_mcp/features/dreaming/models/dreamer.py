"""A model as a dreamer: one request, and one more if the gate would refuse its answer."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import get_args

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.dreaming.dreamer import (
    Excerpt,
    GraphAccess,
    Lost,
    Outage,
    Unusable,
    Window,
)
from signet_mcp.features.dreaming.models.acp import AcpAgent
from signet_mcp.features.dreaming.models.anthropic import Anthropic
from signet_mcp.features.dreaming.models.claude_code import ClaudeCode
from signet_mcp.features.dreaming.models.codex import Codex
from signet_mcp.features.dreaming.models.model import (
    CLAIMS,
    CONTENT,
    HYGIENE,
    Model,
    Question,
    read_answer,
)
from signet_mcp.features.dreaming.models.openai import OpenAI
from signet_mcp.features.knowledge.claims import fact_quote
from signet_mcp.features.knowledge.operations import (
    ContentVerb,
    GraphOperation,
    HygieneVerb,
    Refusal,
)
from signet_mcp.templates import render

# Low, so that a reservation errs on the side of the cap.
BYTES_PER_TOKEN = 3
LONGEST_ECHO = 6000


class ModelDreamer:
    def __init__(self, runtime: Runtime, provider: str) -> None:
        self._model = PROVIDERS[provider](runtime)
        self._most_output = runtime.settings.dreaming.max_output_tokens

    def dream(self, window: Window, access: GraphAccess) -> list[GraphOperation]:
        question = _question(window, access)
        # Evidence can sway a model, so one that has read any may not archive or merge.
        verbs = get_args(ContentVerb if window.excerpts else HygieneVerb)
        answer = self._ask(question, access)
        try:
            access.check(operations := read_answer(answer, verbs))
        except Refusal as refusal:
            told = {"answer": answer[:LONGEST_ECHO], "fault": str(refusal)}
            repair = render("dreaming/repair", request=question.request, **told)
            answer = self._ask(replace(question, request=repair), access)
            try:
                return read_answer(answer, verbs)
            except Refusal:
                raise Unusable("malformed") from None
        return operations

    def _ask(self, question: Question, access: GraphAccess) -> str:
        sent = _estimate(_whole(question))
        access.reserve(sent + self._most_output)
        try:
            answer = self._model.ask(question)
        except Outage as outage:
            access.settle(sent + self._most_output if isinstance(outage, Lost) else 0)
            raise
        access.settle(sent + _estimate(answer.text) if answer.tokens is None else answer.tokens)
        if answer.flaw:
            raise Unusable(answer.flaw)
        return answer.text.encode(errors="replace").decode()


def characters_sent(window: Window, access: GraphAccess) -> int:
    """The whole request for a window, with its instructions and schema."""
    return len(_whole(_question(window, access)))


def _whole(question: Question) -> str:
    return question.system + question.request + json.dumps(question.schema)


def _question(window: Window, access: GraphAccess) -> Question:
    are_prompts = all(each.kind == "turn" and not each.speaker for each in window.excerpts)
    chapter = "tidying" if not window.excerpts else "claims" if are_prompts else "operations"
    system = render("dreaming/system", runbook=access.runbook(chapter))
    project = json.dumps(window.project, ensure_ascii=False)
    if not window.excerpts:
        flags = _lines(flag.model_dump(mode="json") for flag in window.flags)
        findings = _lines(finding.model_dump() for finding in window.findings)
        request = render("dreaming/hygiene", project=project, flags=flags, findings=findings)
        return Question(system, request, HYGIENE)
    related = access.related("\n".join(excerpt.text for excerpt in window.excerpts))
    known = [*related, *access.waiting()]
    claims = _lines(
        w.model_dump(exclude_defaults=True, exclude={"triggers", "corrected"}) for w in known
    )
    sessions = list(dict.fromkeys([None, *(each.session for each in window.excerpts)]))
    evidence = _lines(_shown(each, sessions.index(each.session)) for each in window.excerpts)
    request = render("dreaming/content", project=project, claims=claims, evidence=evidence)
    return Question(system, request, CLAIMS if are_prompts else CONTENT)


def _shown(excerpt: Excerpt, session: int) -> dict[str, object]:
    shown = {
        "id": excerpt.id,
        "date": f"{excerpt.time:%Y-%m-%d}",
        "from": excerpt.speaker or excerpt.origin,
        "session": session,
        "answers": excerpt.answers,
        "text": excerpt.text,
        "claimed_already": list(map(fact_quote, excerpt.facts)),
    }
    return {name: value for name, value in shown.items() if value}


def _lines(records: Iterable[dict[str, object]]) -> str:
    """As JSON, so that no text can pass for the end of its record."""
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in records) or "[]"


def _estimate(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN


PROVIDERS: dict[str, Callable[[Runtime], Model]] = {
    "openai": OpenAI,
    "anthropic": Anthropic,
    "claude-code": ClaudeCode,
    "codex": Codex,
    "acp": AcpAgent,
}
