import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_mcp.safety.fingerprints import Tombstones, anchors, fingerprint, fragments

SALT = "pepper"
WORDING = "The staging database lives on port 5432"


def found(text, *forgotten):
    marks = [fingerprint(wording, SALT) for wording in forgotten]
    return [text[start:stop] for _, start, stop in Tombstones(marks, SALT).find(text)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (WORDING, "the STAGING database,\n lives on port: 5432!"),
        (WORDING, "Ｔｈｅ sta\u200bging data\u00adbase lives on port ５４３２"),
        ("Zoë's café, Straße 5", unicodedata.normalize("NFD", "ZOË’S CAFÉ STRASSE 5")),
        ("数据库在五号端口", "数据库，在 五号端口。"),
        ("비밀 회의는 금요일", unicodedata.normalize("NFD", "비밀회의는 금요일")),
    ],
)
def test_case_punctuation_spacing_and_form_do_not_matter(one, other):
    assert fingerprint(one, SALT) == fingerprint(other, SALT)


@pytest.mark.parametrize(
    "texts",
    [("C", "C++", "C#"), ("port 5432", "port 6543"), ("🎉", "🔥", "!!!", ""), ("किला", "कुल")],
)
def test_different_wording_stays_different(texts):
    assert len({fingerprint(text, SALT) for text in texts}) == len(texts)


def test_the_salt_changes_digest_and_probe():
    one, other = fingerprint(WORDING, "a"), fingerprint(WORDING, "b")
    assert one.digest != other.digest
    assert one.probe != other.probe


def test_spans_point_into_the_original():
    said = "the ﬁle ＳＥＲＶＥＲ is in Straße five"
    assert found(f"½ ﬃ … {said}. 🎉", "The file server is in STRASSE five") == [said]
    assert found("他说数据库在五号端口上。", "数据库在五号端口") == ["数据库在五号端口"]


def test_short_wording_matches_only_a_whole_text():
    assert found("Use tabs!", "use tabs") == ["Use tabs!"]
    assert found("We use tabs", "use tabs") == []
    assert found("Here we all use tabs for indenting", "use tabs") == []


def test_thousands_with_the_same_opening_are_told_apart():
    wordings = [f"the user prefers to use {'very ' * (n % 40)}tool {n}" for n in range(3000)]
    tombstones = Tombstones([fingerprint(wording, SALT) for wording in wordings], SALT)
    hits = tombstones.find(f"So {wordings[77]}, but the user prefers to use tool 77 too.")
    assert [mark for mark, _, _ in hits] == [fingerprint(wordings[77], SALT)]


def test_a_repeated_word_is_matched_without_overlaps():
    assert len(found("no " * 20_000, "no " * 5_000)) == 4


def test_anchors_are_the_longest_plain_words():
    assert anchors("Größenordnung: Datenbank in C++") == ["datenbank", "in", "c"]
    assert anchors("数据库") == []


def test_fragments_recognise_an_excerpt():
    excerpts = Tombstones(fragments(WORDING, SALT, 5), SALT)
    assert [span for _, *span in excerpts.find("1. The staging database lives on…")] == [[3, 32]]


@settings(derandomize=True, deadline=None)
@given(st.text(), st.text(), st.text())
def test_wording_is_found_wherever_it_stands(before, middle, after):
    wording = f"one two {middle} three four five"
    assert wording in found(f"{before} {wording} {after}", wording)
