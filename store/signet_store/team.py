"""Which rows have been exchanged with the team's server."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from signet_store.database import Database


@dataclass(frozen=True)
class Exchanged:
    evidence: str
    team_id: str  # The same, unless it is a copy that came again after it was purged.
    is_copy: bool  # It came from the server, rather than being saved here.
    digest: int = 0  # Of what the server last acknowledged.


class ExchangedRows:
    """Use it under the store's lock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._load()

    def save(self, changed: Sequence[Exchanged]) -> None:
        latest = {each.evidence: each for each in changed}
        if news := [each for each in latest.values() if each != self.by_id.get(each.evidence)]:
            with self._database.transaction():
                self.drop([each.evidence for each in news])
                self._database.on_rollback(self._load)
                self._database.insert("team_memories", [vars(each) for each in news])
                self._note(news)

    def drop(self, evidence_ids: Collection[str]) -> None:
        if known := [each for each in set(evidence_ids) if each in self.by_id]:
            self._database.execute(
                "DELETE FROM team_memories WHERE evidence IN (SELECT unnest(string_split(?, ' ')))",
                " ".join(known),
            )
            self._database.on_rollback(self._load)
            for each in known:
                self.by_team_id.pop(self.by_id.pop(each).team_id, None)

    def _note(self, rows: Sequence[Exchanged]) -> None:
        self.by_id |= {each.evidence: each for each in rows}
        self.by_team_id |= {each.team_id: each for each in rows}

    def _load(self) -> None:
        self.by_id: dict[str, Exchanged] = {}
        self.by_team_id: dict[str, Exchanged] = {}
        rows = self._database.rows("SELECT evidence, team_id, is_copy, digest FROM team_memories")
        self._note([Exchanged(*row) for row in rows])
