"""Turn text into the terms that the keyword index holds and that a query looks up.

A compound (a path, an identifier, a flag) yields its whole and its parts, so either finds it and
an exact match scores highest. Nothing in a query is syntax.
"""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import Stemmer

from signet_mcp.language.english import IRREGULAR_FORMS, STOP_WORDS

# Raise this whenever a text's terms change: the keyword index is then rebuilt.
TERMS_VERSION = 2
# Indexed for a sentence that asks, which ranking treats apart. No query looks it up.
QUESTION_MARK = "?"

_LONGEST_TERM = 80
_SHORT_HASH = 7
_CACHED_TOKENS = 100_000

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul, whose
# particles join the word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf"
    "\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
_LETTER = r"[\w\u0900-\u0963\u0966-\u0dff]"  # \w leaves out the vowel signs of Indic scripts.
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_COMPOUND = re.compile(
    rf"(?P<language>\b[A-Za-z](?:\+\+|#(?!\w)))"
    rf"|(?P<lead>(?<![\w.-])(?:--?|\.)(?=[A-Za-z]))?"
    rf"(?P<body>{_LETTER}+(?:(?:[-./\\'@&]|::)(?![A-Za-z](?:\+\+|#)){_LETTER}+)*)"
    r"|(?P<emoji>[\u2600-\u27bf\U0001f300-\U0001faff])"
)
_PLAIN_WORD = re.compile(r"""[("*`]*([A-Za-z][a-z]*)[)"*`,.:;!?]*""")
_OPERATOR = re.compile(r"[=!<>&|?:+]{2,3}|->|\?\.")
_SEGMENT_BREAK = re.compile(r"[/\\@&]|::")
_VERSION = re.compile(r"(?<!\d)(\d+(?:\.\d+)+)")
_HASH = re.compile(rf"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{{{_SHORT_HASH},}}", re.IGNORECASE)
_CASE_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LETTERS_OR_DIGITS = re.compile(r"[a-z]{2,}|\d{2,}|^\d(?=[a-z]{2})")
_CLITIC = re.compile(r"'(?:s|m|d|ll|re|ve)$", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
# Accents, Hebrew and Arabic vowel points, and characters that take no room.
_IGNORED = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u200b-\u200d\ufe0f\ufeff]")
_PLAIN_LETTERS = str.maketrans(
    dict(zip("’ʼøØłŁđĐı", "''oOlLdDi", strict=True)) | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def terms(text: str) -> list[str]:
    """Return the terms to index for `text`, with repeats."""
    return list(chain.from_iterable(map(_token_terms.__getitem__, text.split())))


def query_terms(text: str, *, or_stop_words: bool = True) -> list[str]:
    """Return the terms to look up, with repeats; stop words only if there is nothing else."""
    words = [word for token in text.split() for word in _words(token, indexing=False)]
    telling = [word for word in words if word not in STOP_WORDS]
    return [_stem(word) for word in (words if or_stop_words and not telling else telling)]


class _TokenTerms(dict[str, tuple[str, ...]]):
    """Terms by whitespace-separated token. A hit runs no Python code, which makes indexing fast."""

    def __missing__(self, token: str) -> tuple[str, ...]:
        found = tuple(map(_stem, _words(token, indexing=True)))
        if found and token.endswith(("?", "？")):
            found += (QUESTION_MARK,)
        if len(self) >= _CACHED_TOKENS:
            # The common tokens are those that came first.
            for rare in list(self)[_CACHED_TOKENS // 2 :]:
                self.pop(rare, None)
        if len(token) <= _LONGEST_TERM:
            self[token] = found
        return found


_token_terms = _TokenTerms()


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()):
        return word[:_LONGEST_TERM]
    with _stemmer_lock:
        stem: str = _stemmer.stemWord(IRREGULAR_FORMS.get(word, word)[:_LONGEST_TERM])
    return stem


def _words(token: str, *, indexing: bool) -> Iterator[str]:
    if plain := _PLAIN_WORD.fullmatch(token):  # Most tokens, at a fifth of the cost.
        yield plain[1].lower()
    elif token.isascii():
        yield from _spaced_words(token)
    else:
        for position, run in enumerate(_UNSPACED_RUN.split(_fold(token))):
            yield from _character_grams(run, indexing) if position % 2 else _spaced_words(run)


def _fold(token: str) -> str:
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", token))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _character_grams(run: str, indexing: bool) -> Iterator[str]:
    """Pairs of characters stand in for words. Single ones are indexed for one-character queries."""
    if indexing or len(run) == 1:
        yield from run
    yield from (run[start : start + 2] for start in range(len(run) - 1))


def _spaced_words(token: str) -> Iterator[str]:
    if _OPERATOR.fullmatch(operator := token.strip("`")):
        yield operator
    for found in _COMPOUND.finditer(_THOUSANDS.sub("", token)):
        if body := found["body"]:
            if found["lead"]:
                yield found[0].casefold()
            yield from _compound_words(_CLITIC.sub("", body).replace("'", ""))
        else:
            yield found[0].casefold()


def _compound_words(compound: str) -> Iterator[str]:
    """`src/auth.py` gives itself, `src`, `auth.py`, `auth` and `py`."""
    segments = _SEGMENT_BREAK.split(compound)
    if len(segments) > 1:
        yield compound.casefold().replace("\\", "/")
    for segment in segments:
        if "." in segment:
            yield from _dotted_words(segment)
        else:
            yield from _identifier_words(segment)


def _dotted_words(segment: str) -> Iterator[str]:
    """A version stays in one piece: `v3.11.4` gives `3.11.4` and `3.11`, and never `3` or `11`."""
    pieces = _VERSION.split(segment)
    if len(pieces) == 1:
        yield segment.casefold()
    for version in pieces[1::2]:
        yield from dict.fromkeys((version, ".".join(version.split(".")[:2])))
    for name in ".".join(pieces[::2]).split("."):
        if len(pieces) == 1 or name not in ("v", "V"):
            yield from _identifier_words(name)


def _identifier_words(identifier: str) -> Iterator[str]:
    """`getUser`, `get_user` and `get-user` all give `getuser`, `get` and `user`."""
    chunks = identifier.replace("-", " ").replace("_", " ").split()
    if len(chunks) > 1:
        yield "".join(chunks).casefold()
    for chunk in chunks:
        if chunk.isalpha() and chunk[1:].islower():
            yield chunk.casefold()
        else:
            yield from dict.fromkeys((chunk.casefold(), *_chunk_parts(chunk)))


def _chunk_parts(chunk: str) -> Iterator[str]:
    if _HASH.fullmatch(chunk):
        yield chunk[:_SHORT_HASH].lower()
    elif len(chunk) <= _LONGEST_TERM:  # Anything longer is encoded data, whose parts are noise.
        for part in map(str.casefold, _CASE_BREAK.split(chunk)):
            yield part
            if part.isascii() and not part.isalpha():
                yield from _LETTERS_OR_DIGITS.findall(part)
