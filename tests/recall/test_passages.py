from hypothesis import given, settings
from hypothesis import strategies as st

from signet_mcp.language.passages import PASSAGE_BYTES, split_passages


def passages(text):
    return [text[start:end] for start, end in split_passages(text)]


def test_a_short_text_is_one_passage():
    assert passages("Use port 5432.\n\nNot 6543.") == ["Use port 5432.\n\nNot 6543."]


def test_a_paragraph_break_is_preferred_to_a_later_sentence_end():
    first = "One sentence here. " * 25 + "\n\n"
    assert passages(first + "Another one there. " * 35)[0] == first


def test_sentences_stay_whole_in_english_and_chinese():
    assert all(p.endswith("today. ") for p in passages("Version 3.11 shipped today. " * 200))
    assert all(p.endswith("。") for p in passages("验证用户身份失败，请重试。" * 200))


def test_words_stay_whole_when_there_is_no_sentence():
    assert {word for p in passages("elephant " * 500) for word in p.split()} == {"elephant"}


def test_the_last_passage_is_no_stub():
    assert min(map(len, passages("word " * (PASSAGE_BYTES // 5 + 1)))) > PASSAGE_BYTES // 4


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text("ab .\n字。🚀\ud800", max_size=8), st.integers(1, 400))))
def test_passages_cover_any_text_and_fit_the_model(runs):
    text = "".join(run * times for run, times in runs)
    assert "".join(passages(text)) == text
    assert all(0 < len(p.encode(errors="replace")) <= PASSAGE_BYTES for p in passages(text))
