"""Which memories have been exchanged with the team's server."""

from collections.abc import Sequence
from dataclasses import dataclass

from signet_store.database import Database


@dataclass(frozen=True)
class Exchanged:
    evidence: str
    team_id: str  # The same, unless it is a copy that came again after it was purged.
    is_copy: bool  # It came from the server, rather than being saved here.
    digest: int = 0  # Of what the server last acknowledged.


class TeamMemories:
    """Use it under the store's lock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._load()

    def save(self, changed: Sequence[Exchanged]) -> None:
        latest = {each.evidence: each for each in changed}
        if not (
            news := [each for each in latest.values() if each != self.by_id.get(each.evidence)]
        ):
            return
        with self._database.transaction():
            self._database.on_rollback(self._load)
            if known := [each.evidence for each in news if each.evidence in self.by_id]:
                self._database.execute(
                    "DELETE FROM team_memories "
                    "WHERE evidence IN (SELECT unnest(string_split(?, ' ')))",
                    " ".join(known),
                )
            self._database.insert("team_memories", [vars(each) for each in news])
            self.by_id |= latest

    def clear(self) -> None:
        self._database.execute("DELETE FROM team_memories")
        self._database.on_rollback(self._load)
        self._load()

    def _load(self) -> None:
        rows = self._database.rows("SELECT evidence, team_id, is_copy, digest FROM team_memories")
        self.by_id = {row[0]: Exchanged(*row) for row in rows}
