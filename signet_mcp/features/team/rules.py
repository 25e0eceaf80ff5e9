"""Rules in a team: sharing one that was learned, and no longer sharing one that has ended."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import RETIRED, SHARED, Viewer, is_copied
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import RULE
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.features.rules.learner import RuleLearner
from signet_mcp.features.rules.operations import Shareable, shareable_rules
from signet_mcp.features.rules.prompts import RecentPrompts
from signet_mcp.features.rules.rulebook import Rulebook
from signet_mcp.features.rules.save import SaveRequest, save_rule
from signet_mcp.schema import Request
from signet_mcp.text import one_line

JOB = "ended_rules"


def is_in_team(runtime: Runtime) -> bool:
    members = (agent for agent in runtime.store.agents.all() if agent.member)
    return bool(runtime.settings.team.url) or not all(map(is_copied, members))


class EndedRules:
    """A rule's status is in its owner's graph, which no colleague sees. A tag on the memory that
    it rests on tells the visibility rule."""

    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase) -> None:
        self._runtime, self._knowledge = runtime, knowledge
        self.changes = 0  # Of what could end a rule.
        self._marked = -1

    @contextmanager
    def following(self) -> Iterator[None]:
        def changed(*_: object) -> None:
            self.changes += 1
            self._runtime.wake(JOB)

        self._knowledge.on_written.append(changed)
        self._runtime.store.evidence.on_transition.append(changed)
        yield

    def mark(self) -> bool:
        store = self._runtime.store
        if self._marked == self.changes or not is_in_team(self._runtime):
            return False
        with store.lock:
            ended, active = set[int](), set[int]()
            for agent in store.agents.all() if self._knowledge.graph().ledger.rules else ():
                for rule in Rulebook(self._knowledge, Viewer(agent.name, [], None)).rules:
                    if rule.status == "active":
                        active |= rule.rows
                    elif rule.status == "retired" or rule.permits:
                        ended |= rule.rows
            marked, memories = store.catalog.tags[RETIRED], store.catalog.where("kind", "memory")
            changes = {row for row in ended - active - marked if memories[row]} | (marked & active)
            for row in store.evidence.fetch(changes):
                tags = [tag for tag in row.tags if tag != RETIRED]
                store.evidence.update([row.number], tags=tags + [RETIRED] * (tags == row.tags))
            self._marked = self.changes
        return False


class ShareRequest(Request):
    ids: args.Ids = Field(min_length=1)


@operation("rules_share_with_team", "free", "person", "share a rule")
def share_with_team(
    call: Call,
    request: ShareRequest,
    keywords: Keywords,
    learner: RuleLearner,
    typed: RecentPrompts,
) -> Shareable:
    """Its text is saved as a memory, so that the conversation behind it stays the user's."""
    if not is_in_team(call.runtime):
        raise SignetError("This Signet is in no team. Run `signet connect --url URL` first.")
    lines = []
    with call.store.lock:
        for rule in shareable_rules(call, learner.knowledge, request.ids):
            saved = SaveRequest(
                content=rule.text,
                type=RULE,
                tags=[SHARED],
                project=rule.project,
                scope="project" if rule.project else "global",
                applies_to=rule.triggers,
            )
            stored, _ = save_rule(call, saved, keywords, learner, typed)
            lines.append(f"Shared as {stored.id}: {one_line(rule.text, 1000)}")
    return Shareable(lines=lines)
