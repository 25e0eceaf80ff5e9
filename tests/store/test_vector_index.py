from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_store import vector_index
from signet_store.hnsw import VectorGraph
from signet_store.vector_index import GRAPH_FILE, GRAPH_FROM, VECTORS_FILE, VectorIndex

DIMENSION = 16
LARGE = GRAPH_FROM + 500


def unit_vectors(count, seed=0):
    rows = np.random.default_rng(seed).normal(size=(count, DIMENSION)).astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


VECTORS = unit_vectors(LARGE)
EVERYTHING = np.ones(LARGE + 100, dtype=bool)


def exact(query, numbers, k):
    return sorted(numbers, key=lambda number: -(VECTORS[number] @ query))[:k]


def filled(count):
    index = VectorIndex(DIMENSION)
    index.add(range(count), VECTORS[:count], watermark=count)
    return index


def finish_graph(index):
    slices = 0
    while index.extend_graph():
        slices += 1
    return slices


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    directory = tmp_path_factory.mktemp("vectors")
    index = filled(LARGE)
    finish_graph(index)
    assert index.has_unsaved_graph
    index.save(directory, "model")
    assert not index.has_unsaved_graph
    return directory


@pytest.fixture
def large(saved):
    index = VectorIndex.load(saved, "model", DIMENSION)
    assert finish_graph(index) == 1, "the saved graph should be loaded, not built again"
    return index


@pytest.fixture
def graph_searches(monkeypatch):
    calls, neighbours = [], VectorGraph.neighbours
    monkeypatch.setattr(VectorGraph, "neighbours", lambda *a: calls.append(a) or neighbours(*a))
    return calls


@given(
    batches=st.lists(st.lists(st.integers(0, 60), max_size=20), max_size=4),
    visible=st.lists(st.booleans(), max_size=80),
    k=st.integers(0, 12),
)
def test_a_small_index_is_exact_for_any_order_gaps_and_mask(batches, visible, k):
    index, query = VectorIndex(DIMENSION), VECTORS[-1]
    for batch in batches:
        index.add(batch, VECTORS[batch], watermark=7)
    held = {number for batch in batches for number in batch}
    numbers, cosines = index.nearest(query, np.array(visible, dtype=bool), k)
    assert numbers.tolist() == exact(query, held & set(np.flatnonzero(visible)), k)
    assert cosines == pytest.approx(VECTORS[numbers] @ query, abs=1e-5)
    expected = [VECTORS[n] @ query if n in held else np.nan for n in range(200)]
    assert index.similarity(query, range(200)) == pytest.approx(expected, abs=1e-5, nan_ok=True)
    assert not index.extend_graph()


@pytest.mark.parametrize(("share", "by_graph"), [(1, True), (0.5, True), (0.01, False)])
@pytest.mark.hnswlib
def test_a_large_index_finds_what_exact_search_does(large, graph_searches, share, by_graph):
    visible = np.random.default_rng(1).random(LARGE) < share
    found = 0
    for query in unit_vectors(50, seed=2):
        best = np.argsort(np.where(visible, -(VECTORS @ query), 2))[:10]
        found += len(set(large.nearest(query, visible, 10)[0]) & set(best))
    assert found / 500 >= 0.98
    assert bool(graph_searches) == by_graph


@pytest.mark.hnswlib
def test_a_filter_that_hides_everything_near_the_query_still_finds_the_best(large):
    query = VECTORS[0]
    visible = VECTORS @ query < 0.3
    assert large.nearest(query, visible, 10)[0].tolist() == exact(query, visible.nonzero()[0], 10)


@pytest.mark.hnswlib
def test_a_new_vector_is_found_before_and_after_it_joins_the_graph(large):
    [vector] = unit_vectors(1, seed=3)
    large.add([LARGE + 9], vector[np.newaxis], watermark=1)
    before = large.nearest(vector, EVERYTHING, 5)[0].tolist()
    assert finish_graph(large) == 1
    assert before[0] == LARGE + 9
    assert large.nearest(vector, EVERYTHING, 5)[0].tolist() == before


@pytest.mark.hnswlib
def test_searches_are_right_while_other_threads_add_build_and_save(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_index, "GRAPH_FROM", 100)
    monkeypatch.setattr(vector_index, "STEP_COST", 1)
    monkeypatch.setattr("signet_store.hnsw.FIRST_CAPACITY", 64)
    index = filled(100)

    def grow(first):
        for start in range(first, 1500, 100):
            index.add(range(start, start + 50), VECTORS[start : start + 50], watermark=start)
            finish_graph(index)
            index.save(tmp_path, "model")

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(grow, first) for first in (100, 150)]
        while not all(writer.done() for writer in writers):
            assert index.nearest(VECTORS[7], EVERYTHING, 3)[0][0] == 7
    assert [writer.exception() for writer in writers] == [None, None]
    assert len(VectorIndex.load(tmp_path, "model", DIMENSION)) == 1500


@pytest.mark.parametrize("count", [0, 50])
def test_vectors_and_watermark_survive_a_restart(tmp_path, count):
    filled(count).save(tmp_path / "index", "model")
    index = VectorIndex.load(tmp_path / "index", "model", DIMENSION)
    assert (index.watermark, len(index)) == (count, count)
    index.add([60], VECTORS[[60]], watermark=61)
    expected = exact(VECTORS[9], [*range(count), 60], 5)
    assert index.nearest(VECTORS[9], EVERYTHING, 5)[0].tolist() == expected


def damage(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"\xff" * 64)


def test_missing_foreign_or_damaged_vectors_are_never_loaded(tmp_path):
    assert VectorIndex.load(tmp_path, "model", DIMENSION) is None
    filled(50).save(tmp_path, "model")
    assert VectorIndex.load(tmp_path, "another model", DIMENSION) is None
    assert VectorIndex.load(tmp_path, "model", DIMENSION * 2) is None
    assert VectorIndex.load(tmp_path, "model", DIMENSION) is not None
    damage(tmp_path / VECTORS_FILE)
    assert VectorIndex.load(tmp_path, "model", DIMENSION) is None


@pytest.mark.parametrize("harm", [damage, lambda path: path.unlink()])
@pytest.mark.hnswlib
def test_a_damaged_graph_is_built_again_while_searches_stay_right(large, tmp_path, harm):
    large.save(tmp_path, "model")
    harm(tmp_path / GRAPH_FILE)
    index = VectorIndex.load(tmp_path, "model", DIMENSION)
    assert [index.extend_graph() for _ in range(3)] == [True] * 3
    assert index.nearest(VECTORS[-1], EVERYTHING, 1)[0].tolist() == [LARGE - 1]


@pytest.mark.hnswlib
def test_a_half_built_graph_is_saved_and_its_build_goes_on_from_there(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_index, "GRAPH_FROM", 100)
    count = 10 * vector_index.SLICE
    index = filled(count)
    assert [index.extend_graph() for _ in range(1 + 7)] == [True] * 8
    index.save(tmp_path, "model")
    index = VectorIndex.load(tmp_path, "model", DIMENSION)
    assert index.nearest(VECTORS[count - 1], EVERYTHING, 1)[0].tolist() == [count - 1]
    assert finish_graph(index) == 1 + 3


@pytest.mark.hnswlib
def test_saving_a_fresh_index_removes_the_graph_of_the_old_one(large, tmp_path):
    large.save(tmp_path, "model")
    assert (tmp_path / GRAPH_FILE).exists()
    filled(5).save(tmp_path, "model")
    assert [path.name for path in tmp_path.iterdir()] == [VECTORS_FILE]


def test_without_hnswlib_a_large_index_is_exact_and_asks_for_it(monkeypatch):
    monkeypatch.setattr(vector_index, "HAS_HNSWLIB", False)
    index, query = filled(LARGE), VECTORS[5]
    assert not index.extend_graph() and not index.has_unsaved_graph
    assert index.nearest(query, EVERYTHING, 10)[0].tolist() == exact(query, range(LARGE), 10)
    assert index.wants_hnswlib and not filled(GRAPH_FROM - 1).wants_hnswlib


@pytest.mark.hnswlib
def test_a_saved_graph_outlasts_a_time_without_hnswlib(large, tmp_path, monkeypatch):
    large.save(tmp_path, "model")
    [vector] = unit_vectors(1, seed=3)
    with monkeypatch.context() as patch:
        patch.setattr(vector_index, "HAS_HNSWLIB", False)
        index = VectorIndex.load(tmp_path, "model", DIMENSION)
        index.add([LARGE], vector[np.newaxis], watermark=1)
        assert finish_graph(index) == 0
        assert index.nearest(vector, EVERYTHING, 1)[0].tolist() == [LARGE]
        index.save(tmp_path, "model")
    index = VectorIndex.load(tmp_path, "model", DIMENSION)
    assert finish_graph(index) == 2, "one slice to load the graph, and one for the new vector"
    assert index.nearest(vector, EVERYTHING, 1)[0].tolist() == [LARGE]
    assert not index.wants_hnswlib
