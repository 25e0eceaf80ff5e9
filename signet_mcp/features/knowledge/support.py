"""Whether a quote means anything, and whether it bears out a value. Lexical, and strict: what
fails here is not lost, but waits for a person."""

import re
from collections.abc import Sequence

from signet_mcp.features.knowledge.log import Kind, Words
from signet_mcp.language.english import STOP_WORDS
from signet_mcp.language.terms import query_terms, terms

FEWEST_WORDS = 3
# How many words ahead of itself a "not" reaches.
NEGATION_REACH = 4

_PIECES = re.compile(r"[\s/_-]+")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W_]+")
_CLAUSE_END = re.compile(r"[.!?;:,](?:\s|$)|[\n—()]|\s-\s|\b(?:but|and|so|because)\b")
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|cannot|without|avoid\w*|stop(?:ped)?|instead of|rather than"
    r"|\w+n['\u2019]t|dont|doesnt)\b"
)
# A key can carry the negation for its value: `dislikes: tabs`.
_NEGATIVE_KEY = re.compile(
    r"\b(?:dislike|hate|forbid|ban|prohibit|reject|denie|exclu|former|previous)"
)
_LEFT_BEHIND = re.compile(r"\b(?:mov|switch|migrat|chang|upgrad)\w* (?:\S+ ){0,4}?from (.+?) to ")
# Too common to search by, yet each turns a value into its opposite.
_PIVOTS = frozenset({"off", "before", "after", "above", "below", "under", "only", "down"})
_NEGATIVE_NUMBER = re.compile(r"(?<!\S)-\d+")
_WORD_CHARACTERS = re.compile(r"(?:\.?[A-Za-z0-9+#])*")


def is_trivial(quote: str, *, whole: bool) -> bool:
    """A text that is quoted whole, such as "Use pnpm", may be a word shorter."""
    words = _WORD.findall(quote.casefold())
    return len(words) < FEWEST_WORDS - whole or STOP_WORDS.issuperset(words)


def in_context(text: str, start: int, stop: int) -> tuple[str, str]:
    """What leads up to a quote in its clause, and the quote with any word that it cut restored."""
    before = text[max(0, start - 200) : start]
    if text[start].isalnum():
        start -= len(_run(before[::-1]))
    if text[stop - 1].isalnum():
        stop += len(_run(text[stop : stop + 200]))
    return _CLAUSE_END.split(text[max(0, start - 200) : start])[-1], text[start:stop]


def supports(quote: str, words: Words, kind: Kind, lead_in: str = "") -> bool:
    """Every word of the value is in the quote, and neither says "not" where the other does not."""
    quote = quote.casefold()
    wanted = {
        "link": [words.to],
        "entity": [words.entity, *words.aliases],
    }.get(kind, [words.value])
    if not all(_is_in(text.casefold(), quote) for text in wanted):
        return False
    if kind == "entity":
        return True
    value, sentence = wanted[0].casefold(), lead_in.casefold() + quote
    if is_negative(value):
        return is_negative(sentence)
    key = _PIECES.sub(" ", f"{words.aspect} {words.claim} {words.value * (kind == 'link')}").lower()
    return is_negative(key) or bool(_NEGATIVE_KEY.search(key)) or not _denies(sentence, value)


def rewords(value: str, quotes: Sequence[str]) -> bool:
    """Whether a rule's text shares a third of its words with its quotes, and drops no "never"."""
    own, quoted = set(content_terms(value)), set(content_terms(" ".join(quotes)))
    is_opposite = not is_negative(value) and _denies(". ".join(quotes).casefold(), value.casefold())
    return 3 * len(own & quoted) >= len(own) and not is_opposite


def is_negative(text: str) -> bool:
    return _NEGATION.search(text.casefold()) is not None


def content_terms(text: str) -> list[str]:
    """The stems that carry a text's meaning, apart from any negation."""
    pieces = _PIECES.split(_NEGATION.sub(" ", text.casefold()))
    telling = [piece for piece in pieces if piece.strip(".,;:!?'\"()`") not in STOP_WORDS]
    return [term for piece in telling for term in query_terms(piece)]


def _run(text: str) -> str:
    match = _WORD_CHARACTERS.match(text)
    return match[0] if match else ""


def _is_in(value: str, quote: str) -> bool:
    needed = content_terms(value)
    # Marks such as the `_` of a prefix have no stem, and must stand as they are.
    marks = [word for word in value.split() if not _WORD.search(word)]
    marks += _NEGATIVE_NUMBER.findall(value)
    if not _PIVOTS.intersection(_WORD.findall(value)).issubset(_WORD.findall(quote)):
        return False
    if not needed:
        return re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", quote) is not None or (
            not _WORD.search(value) and value in quote
        )
    present = {*terms(quote), *terms(_PIECES.sub(" ", quote))}
    return present.issuperset(needed) and all(mark in quote for mark in marks)


def _denies(sentence: str, value: str) -> bool:
    """Whether the value is mentioned only in the reach of a negation, or as what was left."""
    needed = content_terms(value)
    if (left := _LEFT_BEHIND.search(sentence)) and needed and _is_in(value, left[1]):
        return not _is_in(value, sentence[: left.start(1)] + sentence[left.end(1) :])
    opening, denied = next(iter(needed), None), []
    for clause in _CLAUSE_END.split(sentence):
        pieces = _PIECES.split(clause)
        denied += [
            is_negative(" ".join(pieces[max(0, place - NEGATION_REACH) : place]))
            for place, piece in enumerate(pieces)
            if opening in terms(piece)
        ]
    return bool(denied) and all(denied)
