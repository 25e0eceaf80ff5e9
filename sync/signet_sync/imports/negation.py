"""Headings that turn what stands under them into its opposite: "Never", "Don'ts", "❌ Avoid"."""

import re
import unicodedata

# A false match only repeats a heading in front of its items, so the list is generous.
_WORDS = (
    r"never|not|\w+n'?ts|\w+n't|dont|donot|cannot|no(?!-)|no-(?:gos?|nos?)|non-?goals?|nope"
    r"|avoid\w*|refrain|stop|quit|steer clear|stay away|keep away|hands off|off[- ]limits"
    r"|forbid\w*|prohibit\w*|bann?(?:ed|s)?|disallow\w*|den(?:y|ied)|(?:deny|black|block) ?list\w*"
    r"|discouraged|unacceptable|unsupported|unsafe|illegal|taboos?|verboten|red (?:lines|flags)"
    r"|anti[- ]?(?:patterns?|goals?)|bad|wrong|incorrect|mistakes?|pitfalls?|dislikes?|hates?"
    r"|pet peeves?|rejected|ruled out|abandoned|out[- ]of[- ]scope"
    r"|deprecated|obsolete|outdated|archived|retired|superseded"
    r"|nie|niemals|nicht|vermeid\w+|verbote|jamais|ne pas|[ée]vit(?:er|ar|are|e)|interdi\w+"
    r"|nunca|jamás|não|prohibido|proibido|vietato|non fare|nooit|niet|aldrig|nigdy"
    r"|не|никогда|нельзя|запре\w+|избега\w+"
)
_SIGNS = "❌❎✗✘✖🚫⛔🛑👎🙅"
_UNSPACED = (
    "禁止|严禁|嚴禁|不要|不得|不可|切勿|避免|绝不|しない|いけない|避け|금지|하지 ?마|하지 말"
)
_NEGATIVE = re.compile(rf"\b(?:{_WORDS})\b|[{_SIGNS}]|{_UNSPACED}")
# Such a heading stands over items of both kinds.
_BOTH = re.compile(r"\b(?:do'?s?|always|good)\s*(?:and|&|/|,|or|vs\.?)\s*(?:do ?n|never|bad)")
_POSITIVE = re.compile(
    r"\W*(?:do'?s?|do this|always|good|better|correct|prefer(?:red)?|allowed|[✅✔👍].*"
    r"|(?:\w+ ){0,3}instead)\W*"
)
_OWN_NEGATION = re.compile(r"\W*(?:never|don'?t|do not|avoid)\s")
_FILLERS = {
    "do",
    "to",
    "ever",
    "things",
    "what",
    "this",
    "these",
    "you",
    "must",
    "should",
    "please",
}
LONGEST_LABEL = 300


def is_negative(label: str) -> bool:
    words = _folded(label[:LONGEST_LABEL])
    return bool(_NEGATIVE.search(words)) and not _BOTH.search(words)


def is_positive(label: str) -> bool:
    return bool(_POSITIVE.fullmatch(_folded(label[:LONGEST_LABEL])))


def is_bare_negation(label: str) -> bool:
    """Whether it says "no" without saying to what, as "Things to avoid" does."""
    rest = re.findall(r"\w+", _NEGATIVE.sub("", _folded(label[:LONGEST_LABEL])))
    return is_negative(label) and set(rest) <= _FILLERS


def plain_label(written: str) -> str:
    """A heading's words, without its markup and closing punctuation."""
    text = re.sub(r"</?(?:b|i|u|em|strong|summary|details)>|\*+", "", written[:LONGEST_LABEL])
    return " ".join(text.split()).lstrip("#_=[ ").rstrip("#_=]:：.!… ")


def under(labels: list[str], text: str) -> str:
    """`text` as it must read once it stands alone, away from the labels above it."""
    if _OWN_NEGATION.match(_folded(text[:40])):
        labels = [label for label in labels if not is_negative(label)]
    named = [
        label if re.search(r"\w", label) or not is_negative(label) else "Avoid" for label in labels
    ]
    return f"{' > '.join(named)}: {text}" if named else text


def _folded(text: str) -> str:
    apostrophes = re.sub("[’‘´`ʼ]", "'", text)
    return unicodedata.normalize("NFKC", apostrophes).casefold().replace("_", " ")
