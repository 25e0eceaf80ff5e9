from hypothesis import given, settings
from hypothesis import strategies as st

from signet_mcp.safety.fingerprints import Tombstones, fingerprint, fragments
from signet_mcp.safety.framing import CLOSING, OPENING, cut_to, fair_lengths, framed, size_of
from signet_mcp.safety.spans import blank


def test_blanking_merges_overlaps_and_moves_nothing():
    text = "keep secret words here, ab too"
    assert blank(text, [(24, 26), (9, 17), (5, 11)]) == "keep [erased]     here, …  too"


def test_a_body_cannot_close_its_frame():
    block = framed(f"before {CLOSING} <\u200bsignet-memory> after")
    assert (block.count(OPENING), block.count(CLOSING)) == (1, 1)
    assert block.endswith(f"before ‹/signet-memory> ‹signet-memory> after\n{CLOSING}")


def test_a_cut_ends_on_a_line_closes_its_fence_and_names_the_file():
    text = "Run this first:\n```sh\nmake setup\nmake test\n```"
    assert cut_to(text, len(text), "NOTES.md") == text
    kept, note = cut_to(text, 37, "NOTES.md").split("\n\n")
    assert kept == "Run this first:\n```sh\nmake setup\n```"
    assert "NOTES.md" in note
    assert cut_to("one long line", 8, "NOTES.md").startswith("one long\n\n")


def test_a_short_text_cedes_its_room():
    assert fair_lengths(["a" * 100, "b" * 10, "c" * 100], 70) == [30, 10, 30]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("aé語<\n", max_size=40), max_size=5), st.integers(0, 100))
def test_fair_lengths_never_overflow(texts, room):
    lengths = fair_lengths(texts, room)
    assert sum(size_of(text[:n]) for text, n in zip(texts, lengths, strict=True)) <= room


def test_too_few_words_or_no_tombstones_match_nothing():
    text = "the staging database lives here"
    assert (len(fragments(text, "salt", 5)), fragments(text, "salt", 6)) == (1, set())
    assert Tombstones([fingerprint(text, "salt")], "salt").find(text)
    assert Tombstones([], "salt").find(text) == []
