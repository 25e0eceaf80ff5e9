"""A million rows, which the real model would take an hour to embed, made from 100,000 real ones.

The rows are copied under new ids and sessions. A copy's vector is a blend of its original's and a
random other one, so the vectors differ, lie where the model's do, and suit its queries.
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

REAL_ROWS = 100_000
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
    position, random = store.embeddings.watermark, np.random.default_rng(0)
    real = store.embeddings.between(0, position)
    vectors = real.vectors.reshape(len(real.passages), -1)
    for copy in range(1, copies + 1):
        for start in range(0, len(vectors), SLICE):
            own = vectors[start : start + SLICE]
            blends = own + vectors[random.integers(len(vectors), size=len(own))]
            blends /= np.linalg.norm(blends, axis=1, keepdims=True)
            numbers = real.passages[start : start + SLICE] + copy * len(store.catalog.passages)
            store.embeddings.add(numbers.tolist(), blends, position)
            position += len(own)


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
