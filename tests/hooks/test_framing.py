from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from signet_mcp.features.context.compose import Item, Offer, Ref, Section, compose
from signet_mcp.safety.framing import CLOSING, OPENING, defused, fair_lengths, framed, size_of
from signet_sync.typed_text import without_injections

PIECES = ["<", "</", ">", "&lt;", "&gt;", "/", "signet", "-memory", "<!-- signet:end -->", "\n"]
PIECES += [OPENING, CLOSING, " ", "\u200b", "\x1b", "é", "🎉", "text "]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@given(texts)
def test_no_text_escapes_its_frame_or_is_captured_back(text):
    block = framed(text)
    assert (block.count(OPENING), block.count(CLOSING)) == (1, 1)
    escaped = block.replace("<", "&lt;").replace(">", "&gt;")  # As Gemini CLI stores it.
    for stored in (block, escaped):
        assert without_injections(f"before\n{stored}\nafter") == "before\n\nafter"
    assert defused(defused(text)) == defused(text)


def test_ordinary_markup_is_left_alone():
    assert defused("Vec<String> in <div>, a < b") == "Vec<String> in <div>, a < b"


@given(st.lists(st.lists(texts, max_size=30), min_size=3, max_size=3), st.integers(1500, 4000))
def test_context_fits_its_cap_and_accounts_for_every_item(groups, cap):
    def section(name, group):
        items = [Item(Ref(f"{name}{at}"), text) for at, text in enumerate(group)]
        return Section(name, lambda _: Offer(items), lambda *_: None, share=0.3)

    sections = list(map(section, ("pinned", "project", "global"), groups))
    context = compose(sections, SimpleNamespace(cap=cap, public=False))
    kept = sum(len(items) for _, items in context.parts)
    assert len(context.text().encode()) <= cap
    assert kept + sum(context.left_out.values()) == sum(map(len, groups))


@given(st.lists(texts, max_size=5), st.integers(0, 600))
def test_texts_share_a_room_and_are_whole_if_they_all_fit(several, room):
    kept = [text[:n] for text, n in zip(several, fair_lengths(several, room), strict=True)]
    assert sum(map(size_of, kept)) <= room
    assert kept == several or sum(map(size_of, several)) > room
