"""A million rows, which would take over an hour to embed, made from 100,000 real ones.

The rows are copied under new ids and sessions. Each gets a blend of two real vectors, chosen at
random, so the vectors differ, lie where the model's do, and suit its queries.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np

from evals.speed.corpus import Corpus
from evals.speed.signet import Signet
from signet_mcp.features.knowledge import reversals
from signet_mcp.features.rules import learner
from signet_mcp.language.terms import terms
from signet_mcp.settings import EmbeddingSettings
from signet_store.keyword_index import FORMAT, KeywordIndex
from signet_store.store import Store

REAL_ROWS, REAL_VECTORS = 100_000, 5000
SLICE = 2000


class Multiplied(Signet):
    def __init__(self, rows: int, work: Path) -> None:
        if rows % REAL_ROWS:
            raise SystemExit(f"Synthetic rows come in multiples of {REAL_ROWS:,}.")
        super().__init__(rows, work, EmbeddingSettings(), "signet-synthetic")
        self._real = work / "filled" / f"signet-{REAL_ROWS}" / ".agents"

    def fill(self, corpus: Corpus) -> None:
        if not self._real.exists():
            raise SystemExit(f"Synthetic rows are made from real ones. Add --rows {REAL_ROWS}.")
        shutil.copytree(self._real / "memory", self.workspace.memory)
        with closing(Store(self.workspace.database, self.workspace.backups)) as store:
            copies = self.rows // REAL_ROWS - 1
            _copy_rows(store, copies)
            _blend_vectors(store, copies)
            _index_keywords(store, copies, self.workspace.index / "keywords.idx")
            store.database.execute(
                "UPDATE project_aliases SET alias = ?", f"folder:{self.sandbox.home}"
            )
        self.warm_up(self.connect(), corpus)  # The leader builds the vector index itself.


def _copy_rows(store: Store, copies: int) -> None:
    rows, passages = len(store.catalog.rows), len(store.catalog.passages)
    for copy in range(1, copies + 1):
        store.database.execute(
            f"""INSERT INTO evidence SELECT * REPLACE (
                number + {copy * rows} AS number,
                id[:2] || md5(id || {copy})[:14] AS id,
                session || '-{copy}' AS session,
                session_key || '-{copy}' AS session_key
            ) FROM evidence WHERE number < {rows};
            INSERT INTO passages SELECT * REPLACE (
                number + {copy * passages} AS number, evidence + {copy * rows} AS evidence
            ) FROM passages WHERE number < {passages}"""
        )
    for job in (learner.CURSOR, reversals.PROGRESS):  # They have read these texts already.
        store.meta.set(job, str((copies + 1) * rows))


def _blend_vectors(store: Store, copies: int) -> None:
    real = store.embeddings.between(0, REAL_VECTORS).vectors.reshape(REAL_VECTORS, -1)
    store.database.execute("DELETE FROM embeddings")
    store.embeddings.rename_set()
    total, random = (copies + 1) * len(store.catalog.passages), np.random.default_rng(0)
    for start in range(0, total, SLICE):
        numbers = range(start, min(start + SLICE, total))
        blends = real[random.integers(len(real), size=(2, len(numbers)))].sum(axis=0)
        store.embeddings.add(numbers, blends / np.linalg.norm(blends, axis=1, keepdims=True), start)


def _index_keywords(store: Store, copies: int, path: Path) -> None:
    """As the leader would, but finding each text's terms only once."""
    numbers, index = list(range(len(store.catalog.passages))), KeywordIndex()
    slices = [
        [terms(text) for text in store.evidence.passage_texts(numbers[start : start + SLICE])]
        for start in range(0, len(numbers), SLICE)
    ]
    for documents in slices * (copies + 1):
        index.add(documents)
    with path.open("rb") as file:
        identity = json.loads(file.readline())["identity"]
    index.save(path, identity.removeprefix(f"{FORMAT} "))
