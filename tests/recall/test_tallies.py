"""What one search keeps for the next gives the same as counting afresh."""

from contextlib import closing
from datetime import UTC, datetime

import numpy as np

from signet_mcp.features.recall.corpus import Corpus, Tallies
from signet_store.keyword_index import KeywordIndex
from signet_store.records import Entry, Evidence, Passage
from signet_store.store import Store

WANTED = frozenset(["today", "soon"])


def turn(number, session):
    now = datetime.now(UTC)
    who = {"kind": "turn", "origin": "user", "agent": "default", "session": session}
    evidence = Evidence(id=str(number), content="", recorded_at=now, occurred_at=now, **who)
    return Entry(evidence, [Passage(start=0, stop=0)])


def test_tallies_follow_new_rows_other_viewers_and_a_rebuilt_index(tmp_path):
    chance, tallies = np.random.default_rng(0), Tallies()
    index, texts = KeywordIndex(), []
    with closing(Store(tmp_path / "store.duckdb", tmp_path / "backups")) as store:
        for step in range(40):
            for _ in range(chance.integers(step == 0, 4)):
                store.evidence.add([turn(len(texts), chance.choice([None, "a", "b"]))])
                texts.append(chance.choice([*sorted(WANTED), *"xyz"], chance.integers(4)).tolist())
                index.add(texts[-1:])
            if step == 30:
                index, texts = KeywordIndex(), [text[1:] for text in texts]
                index.add(texts)
            rows = chance.random(len(texts)) < chance.choice([0.1, 0.9, 1])

            corpus = Corpus(store.catalog, index, rows, tallies)

            lengths = np.bincount(corpus.threads, index.lengths * rows, corpus.thread_count)
            assert corpus.thread_lengths.tolist() == lengths.tolist()
            held = tallies.holders(index, WANTED)[: len(texts)]
            assert held.tolist() == [not WANTED.isdisjoint(text) for text in texts]
