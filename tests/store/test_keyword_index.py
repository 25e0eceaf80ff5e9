from hypothesis import given
from hypothesis import strategies as st

from signet_store import keyword_index
from signet_store.keyword_index import KeywordIndex

TERMS = ["port", "5432", "连接", "", "\ud800", "Port"]
batches = st.lists(st.lists(st.lists(st.sampled_from(TERMS), max_size=6), max_size=5), max_size=20)


def postings(index, term):
    numbers, counts = index.postings(term)
    return list(zip(numbers.tolist(), counts.tolist(), strict=True))


def assert_holds(index, documents):
    assert index.size == len(documents)
    assert index.lengths.tolist() == [len(terms) for terms in documents]
    for term in [*TERMS, "absent"]:
        expected = [(n, terms.count(term)) for n, terms in enumerate(documents) if term in terms]
        assert postings(index, term) == expected


@given(before=batches, after=batches)
def test_postings_match_a_plain_count_across_any_batches_and_a_restart(
    tmp_path_factory, before, after
):
    path = tmp_path_factory.getbasetemp() / "keywords.bin"
    index = KeywordIndex()
    for batch in before:
        index.add(batch)
    index.save(path, "store")
    index = KeywordIndex.load(path, "store")
    for batch in after:
        index.add(batch)
    assert_holds(index, [terms for batch in before + after for terms in batch])


def test_segments_stay_few_and_no_merge_passes_the_limit(monkeypatch):
    monkeypatch.setattr(keyword_index, "LARGEST_MERGE", 256)
    index = KeywordIndex()
    for _ in range(500):
        index.add([["port", "5432"]])
    sizes = [len(segment.numbers) for segment in index.snapshot().segments]
    assert max(sizes) == 256
    assert len(sizes) < 12
    assert_holds(index, [["port", "5432"]] * 500)


def test_a_snapshot_saves_the_moment_it_was_taken(tmp_path):
    index = KeywordIndex()
    index.add([["port"]])
    snapshot = index.snapshot()
    index.add([["port", "5432"]])
    snapshot.save(tmp_path / "keywords", "store")
    assert_holds(KeywordIndex.load(tmp_path / "keywords", "store"), [["port"]])


def test_a_huge_count_saturates_instead_of_wrapping():
    index = KeywordIndex()
    index.add([["port"] * 65_536])
    assert postings(index, "port") == [(0, 65_535)]


def test_the_file_finds_a_word_without_holding_it(tmp_path):
    index = KeywordIndex()
    index.add([["zanzibar"]])
    index.save(tmp_path / "keywords", "store")
    assert postings(KeywordIndex.load(tmp_path / "keywords", "store"), "zanzibar") == [(0, 1)]
    assert b"zanzibar" not in (tmp_path / "keywords").read_bytes()


def test_a_missing_foreign_cut_or_altered_file_is_never_loaded(tmp_path):
    path, index = tmp_path / "keywords", KeywordIndex()
    assert KeywordIndex.load(path, "store") is None
    index.add([["port", "5432"]])
    index.save(path, "store")
    assert KeywordIndex.load(path, "store").size == 1
    assert KeywordIndex.load(path, "another store") is None
    intact = path.read_bytes()
    for at in range(len(intact)):
        for damaged in intact[:at], intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :]:
            path.write_bytes(damaged)
            assert KeywordIndex.load(path, "store") is None
