"""Cutting an export down to what one agent could also get by searching."""

from collections.abc import Sequence
from typing import Any

from signet_mcp.core.operation import Call
from signet_mcp.core.visibility import deliverable_text, in_scope, viewer_of, visible_rows
from signet_mcp.core.withholding import recheck_once
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import Said
from signet_store.sessions import Captures

Portable = dict[str, Any]


class ExportScope:
    """For one page, under the store's lock. A kind that it does not know is left out."""

    def __init__(self, call: Call, knowledge: KnowledgeBase, page: Sequence[Portable]) -> None:
        self._store, self._knowledge, self._page = call.store, knowledge, page
        self._viewer = viewer_of(call, all_projects=True).without_colleagues()
        named = (each.get("evidence") or each.get("id") for each in page)
        self._rows = call.store.evidence.find_all({each for each in named if each})
        self._known = in_scope(call.store.catalog, self._viewer)
        for row in self._rows.values():
            if self._known[row.number]:
                recheck_once(call.store, row)
        self._visible = visible_rows(call.store.catalog, self._viewer, ("active", "superseded"))

    def records(self) -> list[Portable]:
        return [self._cleared(each) for each in self._page if self._allows(each)]

    def _allows(self, record: Portable) -> bool:
        agent, catalog = self._viewer.agent, self._store.catalog
        match record:
            case {"record": "agent", "name": name}:
                return name == agent or name in self._viewer.peers
            case {"record": "project", "id": project_id}:
                ids = self._store.projects.ids_of(project_id)
                return bool((self._known & catalog.where("project", *ids)).any())
            case {"record": "tombstone"}:
                return bool(record["agent"] == agent)
            case {"record": "conversation", "id": conversation_id}:
                known = Captures(self._store.database).conversation(conversation_id)
                return known is not None and known.agent in (None, agent)
            case {"record": "evidence", "id": evidence_id}:
                return bool(self._visible[self._rows[evidence_id].number])
            case {"record": "change" | "event", "evidence": evidence_id}:
                row = self._rows.get(evidence_id)
                if row is None or not self._known[row.number]:
                    return False
                is_lifecycle = record.get("set", {}).keys() <= {"forgotten_at", "superseded_by"}
                return is_lifecycle or self._is_whole(row.number)
            case {"record": "operation", "entry": entry}:
                return self._allows_entry(entry["id"])
        return False

    def _allows_entry(self, entry_id: str) -> bool:
        entries = self._knowledge.graph().ledger.entries
        if (entry := entries.get(entry_id)) is None:
            return False
        if isinstance(entry.body, Said):
            cited = {quote.evidence for quote in entry.body.quotes}
            numbers = self._store.evidence.numbers_of(list(cited))
            if entry.body.words is None:
                return entry.body.standing.scope.agent == self._viewer.agent
            return len(numbers) == len(cited) and all(map(self._is_whole, numbers.values()))
        targets = [entries.get(target) for target in entry.body.targets]
        said = [each.id for each in targets if each and isinstance(each.body, Said)]
        return all(map(self._allows_entry, said)) if said else entry.agent == self._viewer.agent

    def _is_whole(self, number: int) -> bool:
        catalog = self._store.catalog
        withheld = catalog.passages["withheld"][catalog.passages_of(number)]
        return bool(self._visible[number]) and not withheld.any()

    def _cleared(self, record: Portable) -> Portable:
        row = self._rows[record["id"]] if record["record"] == "evidence" else None
        if row is None or self._is_whole(row.number):
            return record
        kept = {name: value for name, value in record.items() if name != "action"}
        return kept | {"content": deliverable_text(self._store, row)}
