"""An index of wide vectors, which is quantised once it is large and then searched by signs."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_store import vector_index
from signet_store.vector_index import VECTORS_FILE, VectorIndex

DIMENSION = 300  # Not a whole number of words.
COUNT = 6000
ERROR = 0.003
EVERYTHING = np.ones(COUNT, dtype=bool)


def text_like(count, seed=0, offset=0.0):
    """A model's vectors vary in far fewer ways than they have dimensions."""
    basis = np.random.default_rng(0).normal(size=(40, DIMENSION))
    rows = np.random.default_rng(seed + 1).normal(size=(count, 40)) @ basis + offset * basis[0]
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


VECTORS = text_like(COUNT)


@pytest.fixture(autouse=True, scope="module")
def few_are_many():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vector_index, "QUANTISED_FROM", 30)
        yield


def filled(vectors):
    index = VectorIndex(DIMENSION)
    for start in range(0, len(vectors), 1000):
        batch = vectors[start : start + 1000]
        index.add(range(start, start + len(batch)), batch, watermark=start + len(batch))
    return index


@given(
    batches=st.lists(st.lists(st.integers(0, 90), max_size=40, unique=True), max_size=5),
    visible=st.lists(st.booleans(), max_size=100),
    k=st.integers(0, 12),
)
def test_any_order_gaps_and_mask_give_the_best_that_are_visible(batches, visible, k):
    index, query = VectorIndex(DIMENSION), VECTORS[-1]
    for batch in batches:
        index.add(batch, VECTORS[batch], watermark=7)
    held = {number for batch in batches for number in batch}
    wanted = list(held & set(np.flatnonzero(visible)))
    numbers, cosines = index.nearest(query, np.array(visible, dtype=bool), k)
    assert set(numbers) <= set(wanted)
    assert cosines == pytest.approx(np.sort(VECTORS[wanted] @ query)[::-1][:k], abs=ERROR)
    expected = [VECTORS[n] @ query if n in held else np.nan for n in range(100)]
    assert index.similarity(query, range(100)) == pytest.approx(expected, abs=ERROR, nan_ok=True)
    assert index.vectors(range(100)) @ query == pytest.approx(expected, abs=ERROR, nan_ok=True)


@pytest.mark.parametrize("offset", [0, 10], ids=["centred", "all alike"])
@pytest.mark.parametrize("share", [1, 0.5, 0.1, 0.01])
def test_signs_find_what_exact_search_does(share, offset):
    vectors = text_like(COUNT, offset=offset)
    index, visible = filled(vectors), np.random.default_rng(1).random(COUNT) < share
    found = 0
    for query in text_like(50, seed=2, offset=offset):
        numbers, _ = index.nearest(query, visible, 10)
        assert visible[numbers].all()
        found += len(set(numbers) & set(np.argsort(np.where(visible, -(vectors @ query), 2))[:10]))
    assert found / 500 >= 0.97
    assert not index.extend_graph() and not index.wants_hnswlib


def test_a_filter_that_hides_everything_near_the_query_still_finds_the_best():
    index, found = filled(VECTORS), 0
    for query in text_like(20, seed=2):
        cosines = VECTORS @ query
        visible = cosines < np.sort(cosines)[-1000]
        tenth_best = np.sort(cosines[visible])[-10]
        found += np.sum(cosines[index.nearest(query, visible, 10)[0]] >= tenth_best - ERROR)
    assert found / 200 >= 0.98


def test_many_copies_of_one_text_hide_nothing():
    index = filled(np.concatenate([VECTORS[:1].repeat(2000, axis=0), VECTORS[1:3]]))
    assert index.nearest(VECTORS[2], EVERYTHING, 3)[0][0] == 2001
    assert index.nearest(VECTORS[0], EVERYTHING, 3)[1] == pytest.approx([1] * 3, abs=ERROR)


def test_a_saved_index_is_small_answers_alike_and_goes_on_growing(tmp_path):
    before = filled(VECTORS[:3000])
    before.save(tmp_path, "model")
    assert (tmp_path / VECTORS_FILE).stat().st_size < 0.3 * VECTORS[:3000].nbytes
    after = VectorIndex.load(tmp_path, "model", DIMENSION)
    for index in (before, after):
        index.add(range(3000, COUNT), VECTORS[3000:], watermark=COUNT)
    for number in (5, 2999, COUNT - 1):
        found = after.nearest(VECTORS[number], EVERYTHING, 10)[0].tolist()
        assert found[0] == number
        assert found == before.nearest(VECTORS[number], EVERYTHING, 10)[0].tolist()


def test_searches_are_right_while_another_thread_adds_and_saves(tmp_path):
    index = filled(VECTORS[:10])

    def grow():
        for start in range(10, 3010, 100):
            index.add(range(start, start + 100), VECTORS[start : start + 100], start + 100)
            index.save(tmp_path, "model")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(grow)
        while not writer.done():
            assert index.nearest(VECTORS[7], EVERYTHING, 3)[0][0] == 7
    writer.result()
    assert len(VectorIndex.load(tmp_path, "model", DIMENSION)) == 3010
