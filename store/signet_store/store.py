"""An open store: its database and the tables that every feature uses."""

from pathlib import Path

from signet_store.catalog import Catalog
from signet_store.embeddings import Embeddings
from signet_store.evidence import EvidenceTable
from signet_store.history import Accesses, History, Revisions
from signet_store.meta import Meta, Receipts
from signet_store.schema import open_database
from signet_store.scopes import Agents, Projects
from signet_store.tombstones import Reviews, TombstoneTable


class Store:
    """Only the holder of the store's advisory lock opens one.

    Threads share it: hold `lock` to read the catalog or to see several queries at one moment.
    """

    def __init__(self, path: Path, backups: Path) -> None:
        self.database = database = open_database(path, backups)
        self.lock = database.lock
        self.transaction = database.transaction
        try:
            self.meta = Meta(database)
            self.catalog = Catalog(database)
            self.revisions = Revisions(database)
            self.evidence = EvidenceTable(database, self.catalog, self.revisions)
            self.accesses = Accesses(database, self.catalog)
            self.embeddings = Embeddings(database, self.meta)
            self.history = History(database)
            self.receipts = Receipts(database)
            self.agents = Agents(database)
            self.projects = Projects(database)
            self.tombstones = TombstoneTable(database, self.meta)
            self.reviews = Reviews(database)
        except BaseException:
            database.close()
            raise

    def close(self) -> None:
        try:
            self.accesses.save()
        finally:
            self.database.close()
