"""`memory_store` as callers have it: an ordinary save, which for a rule can quote the user."""

import re
from typing import Self

from pydantic import Field, model_validator

from signet_mcp import schema as args
from signet_mcp.core.intake import admit, keep, new_id, scratch_draft
from signet_mcp.core.operation import Access, Call, operation
from signet_mcp.core.projects import find_project, is_excluded
from signet_mcp.core.visibility import Viewer, deliverable_text, viewer_of, visible_rows
from signet_mcp.errors import SignetError
from signet_mcp.features.capture.sessions import conversation_id
from signet_mcp.features.knowledge.log import RULE
from signet_mcp.features.knowledge.operations import Refusal
from signet_mcp.features.knowledge.support import rewords
from signet_mcp.features.memory.save import Stored, StoreRequest, store_memory
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.features.rules import triggers
from signet_mcp.features.rules.learner import RuleLearner
from signet_mcp.features.rules.prompts import RecentPrompts
from signet_mcp.language.instructions import is_momentary
from signet_store.records import Evidence

# How far back a quote is looked for.
LATEST_PROMPTS = 200
LONGEST_RULE = 1000
NOT_TYPED = (
    "The user did not type that `quote` in this project lately, so this is kept as an agent's "
    "rule and not as their instruction. Copy their words exactly."
)


class SaveRequest(StoreRequest):
    __doc__ = StoreRequest.__doc__

    quote: args.Sentence | None = Field(None, description="For a rule: the user's exact words.")
    applies_to: args.Sentences = Field(
        default_factory=list, description="For a rule: commands or path patterns to keep off."
    )

    @model_validator(mode="after")
    def _is_rule(self) -> Self:
        if self.quote or self.applies_to:
            self.type = self.type or RULE
            if len(self.content) > LONGEST_RULE:
                raise ValueError(f"A rule is at most {LONGEST_RULE:,} characters; shorten it")
            if not all(triggers.shown(triggers.parse(each)) for each in self.applies_to):
                raise ValueError("Each of applies_to names a command or a path, such as `git push`")
        return self

    def access(self) -> Access:
        """The gate reads committed evidence, so a rule takes two writes. Each can be repeated."""
        return "free" if self.quote or self.applies_to else "write"


@operation("memory_store", SaveRequest.access, "agent", remote=True)
def save_memory(
    call: Call,
    request: SaveRequest,
    keywords: Keywords,
    learner: RuleLearner,
    prompts: RecentPrompts,
) -> Stored:
    if request.access() == "write":
        return store_memory.run(call, request, keywords)
    return save_rule(call, request, keywords, learner, prompts)[0]


def save_rule(
    call: Call,
    request: SaveRequest,
    keywords: Keywords,
    learner: RuleLearner,
    prompts: RecentPrompts,
) -> tuple[Stored, str | None]:
    """The saved memory, and the id of the rule that rests on it."""
    call.runtime.require_unfrozen()
    with call.store.lock:
        with call.store.transaction():
            stored = store_memory.run(call, request, keywords)
            typed = _typed(call, prompts, request.quote) if request.quote else None
        memory = call.store.evidence.find(stored.id)
        if memory is None or stored.status == "withheld":
            return stored, None
        text = deliverable_text(call.store, memory)
        if request.quote and typed is None:
            stored.warnings.append(NOT_TYPED)
        elif typed and (is_momentary(typed[1]) or not rewords(text, [typed[1]])):
            typed = None
            stored.warnings.append(
                "The quote is about something else, or only for the moment, so this is kept as an "
                "agent's rule. Word the rule as the user did."
            )
        words = learner.words_for(memory, text, everywhere=request.scope == "global")
        if request.applies_to:
            words = words.model_copy(
                update={"triggers": (*map(triggers.parse, request.applies_to),)}
            )
        try:
            with call.store.transaction():
                outcome = learner.write(words, [*filter(None, [typed]), (memory, text)])
        except Refusal as refusal:
            stored.warnings.append(f"It is saved, but is no rule. {refusal.cause}")
            return stored, None
    if outcome.result == "proposed":
        stored.warnings.append("It permits something, so it waits for `signet rules accept`.")
    return stored, outcome.id


def _typed(call: Call, prompts: RecentPrompts, quote: str) -> tuple[Evidence, str] | None:
    """The user's turn that holds a quote, and the quote as it stands there."""
    words = quote.strip("\"“”'").split()
    if not words:
        raise SignetError("`quote` has no words. Give the user's own, or leave it out.")
    wanted = re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE)
    catalog, projects = call.store.catalog, viewer_of(call).projects
    rows = visible_rows(catalog, Viewer(call.caller.agent, [], projects))
    rows &= catalog.where("origin", "user") & catalog.where("kind", "turn")
    for row in call.store.evidence.fetch(catalog.newest_first(rows)[:LATEST_PROMPTS]):
        if found := _sentence(wanted, deliverable_text(call.store, row)):
            return row, found
    for typed in prompts.of_agent(call.caller.agent):
        project = find_project(call.store, typed.cwd)
        is_here = (
            project and project.id in (projects or ()) and not is_excluded(call.store, typed.cwd)
        )
        if project and is_here and (found := _sentence(wanted, typed.text)):
            draft = scratch_draft(typed.agent, project.id, found)
            draft.id, draft.origin, draft.role = new_id("turn"), "user", "user"
            draft.harness, draft.session_key = typed.harness, typed.session_key
            draft.session = conversation_id(typed.harness, typed.session_key)
            [admission] = admit(call.runtime, [draft])
            keep(call.store, [admission])
            return admission.entry.evidence, admission.entry.evidence.content
    return None


def _sentence(wanted: re.Pattern[str], text: str) -> str | None:
    """A quote that starts in mid-clause is widened, so that it cannot leave out a "never"."""
    if (match := wanted.search(text)) is None:
        return None
    lead_in = re.split(r"[.!?;,:]\s|\n", text[max(match.start() - 80, 0) : match.start()])[-1]
    return (lead_in + match[0]).strip()
