"""The graph as one viewer may see it: a claim is visible where the evidence that it quotes is."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable

from signet_mcp.core.operation import Call
from signet_mcp.core.visibility import Viewer, viewer_of, visible_rows
from signet_mcp.core.withholding import recheck_once, rows_to_rescan
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.claims import TRUSTS, Claim, Statement
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import ENTRY, as_id, entity_id
from signet_mcp.features.knowledge.outdated import is_taken_back
from signet_mcp.language.terms import query_terms

# A term in more claims than this tells them apart too little to be worth its cost.
MOST_CLAIMS_PER_TERM = 1000


class View:
    """Valid while the store's lock is held."""

    def __init__(self, knowledge: KnowledgeBase, viewer: Viewer) -> None:
        self.store = knowledge.store
        self.graph = knowledge.graph()
        self.viewer = viewer
        # A claim joins what its owner saved with what they said, so no colleague sees it.
        own = viewer.without_colleagues()
        self._rows = visible_rows(self.store.catalog, own, ("active", "superseded"))
        self._unjudged = rows_to_rescan(self.store)
        self._judged: set[int] = set()

    def shows(self, statement: Statement) -> bool:
        if not (statement.is_readable and all(map(self._rows.item, statement.rows))):
            return False
        return not self._unjudged or self._passes_rescan(statement)

    def _passes_rescan(self, statement: Statement) -> bool:
        """The scan on the way out, while a new policy or tombstone has yet to reach every row."""
        rows = {row for row in statement.rows if row in self._unjudged} - self._judged
        self._judged |= rows
        for evidence in self.store.evidence.fetch(rows - self.store.reviews.rechecked):
            recheck_once(self.store, evidence)
        statement.follow_evidence(self.store.catalog)
        return statement.is_readable

    def visible(self, claims: Iterable[Claim]) -> list[Claim]:
        return [claim for claim in claims if self.shows(claim.statements[0])]

    def statement(self, any_id: str) -> Statement | None:
        """The one behind the id of a claim, a proposal or an entry."""
        statement = self.graph.statements.get(as_id(ENTRY, any_id))
        return statement if statement and self.shows(statement) else None

    def find(self, claim_id: str) -> Claim | None:
        # Its id is that of its first statement, which may itself be gone.
        first = self.graph.statements.get(as_id(ENTRY, claim_id))
        for statement in self.graph.same_value(first) if first else ():
            if self.shows(statement) and (claim := self.graph.claim_of(statement)):
                return claim
        return None

    def claim(self, claim_id: str) -> Claim:
        if claim := self.find(claim_id):
            return claim
        raise SignetError(
            f"No claim has id {claim_id!r}. List an entity's claims, then pass one of their ids."
        )

    def entities_named(self, name: str) -> set[str]:
        """By its id, its name, an alias, or the name of one that was merged into it."""
        index, named = self.graph.index, entity_id(name)
        found = {each for each in (name, named) if self.knows(each)}
        return found | {claim.slot.entity for claim in self.visible(index.by_name.get(named, ()))}

    def touching(self, entities: Iterable[str]) -> list[Claim]:
        """The entities' claims of every kind, links to them included, in a stable order."""
        found = {claim for each in entities for claim in self.graph.index.by_entity.get(each, ())}
        return sorted(self.visible(found), key=lambda claim: (claim.words.texts(), claim.id))

    def knows(self, entity: str) -> bool:
        claims = self.graph.index.by_entity.get(entity, ())
        return any(self.shows(claim.statements[0]) for claim in claims)

    def name_of(self, entity: str) -> str:
        """As it was first spelt. A merge's survivor keeps its own name."""
        claims = self.visible(self.graph.index.by_entity.get(entity, ()))
        spellings = [
            claim.words.entity if claim.slot.entity == entity else claim.words.to
            for claim in sorted(claims, key=lambda claim: claim.statements[0].order)
        ]
        return next((name for name in spellings if entity_id(name) == entity), spellings[0])

    def matching(self, text: str) -> dict[Claim, float]:
        """The active claims that share words with a text, and the rarity of what they share."""
        index, scores = self.graph.index, Counter[Claim]()
        for term in set(query_terms(text)):
            if 0 < len(claims := index.by_term.get(term, ())) <= MOST_CLAIMS_PER_TERM:
                scores.update(dict.fromkeys(claims, self.rarity(term)))
        return {claim: scores[claim] for claim in self.visible(scores)}

    def rarity(self, term: str) -> float:
        index = self.graph.index
        return math.log(1 + (len(index.active) + 1) / (len(index.by_term.get(term, ())) + 1))

    def related(self, texts: Iterable[str], limit: int) -> list[Claim]:
        """The active claims that new evidence is most likely to repeat or replace."""
        scores = self.matching("\n".join(texts))
        claims = (claim for claim in scores if claim.kind == "claim")
        return heapq.nlargest(limit, claims, key=lambda c: (scores[c], c.time, c.id))

    def vouched(self) -> list[Claim]:
        """Active claims that somebody stands behind: the most trusted first, then the newest."""
        ranks = {c: TRUSTS.index(c.earned_trust) for c in self.visible(self.graph.index.active)}
        sound = (claim for claim, rank in ranks.items() if rank > TRUSTS.index("unverified"))
        sound = (claim for claim in sound if not is_taken_back(self.graph, claim))
        return sorted(sound, key=lambda claim: (-ranks[claim], -claim.time, claim.id))


def view_of(
    call: Call, knowledge: KnowledgeBase, project: str | None = None, *, all_projects: bool = False
) -> View:
    return View(knowledge, viewer_of(call, project, all_projects=all_projects))
