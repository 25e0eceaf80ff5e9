"""How likely a sentence typed to an agent is to be meant for later sessions too.

Most corrections have no cue word: "deploys are colmena". Their shape shows it, so this is a small
logistic regression over common words, the forms of rare ones, and the cues of `instructions.py`.
`evals/rules/train.py` fits the weights.
"""

import json
import math
import re
from collections.abc import Container
from functools import cache
from itertools import pairwise
from pathlib import Path

from signet_mcp.language import instructions as english

WEIGHTS = Path(__file__).with_name("lasting.json")

_TOKEN = re.compile(r"`[^`]+`|[\w@./:+#=-]*[\w/+#]|[.,;:!?]")
# A rare word stands for its form, so that no tool's or project's name has a weight.
_FORMS = (
    ("<flag>", re.compile(r"^-")),
    ("<number>", re.compile(r"^\d")),
    ("<code>", re.compile(r"[^a-z-]")),
    ("<-ing>", re.compile(r"ing$")),
    ("<-ed>", re.compile(r"ed$")),
    ("<-ly>", re.compile(r"ly$")),
    ("<-s>", re.compile(r"[^su]s$")),
    ("<word>", re.compile("")),
)


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(english.normalised(text).rstrip("."))


def features_of(text: str, common: Container[str]) -> set[str]:
    tokens = tokens_of(text)
    forms = [next(name for name, form in _FORMS if form.search(token)) for token in tokens]
    words = [token if token in common else form for token, form in zip(tokens, forms, strict=True)]
    found = {*words, f"length {min(len(words) // 5, 8)}"}
    found |= {f"{one} {other}" for one, other in pairwise(["^", *words, "$"])}
    found |= {f"{form} ~{word}" for form, word in zip(forms, words[1:], strict=False)}
    found |= {f"~{word} {form}" for word, form in zip(words, forms[1:], strict=False)}
    for sentence in english.sentences_in(text):
        found |= {f"generality {max(min(english.generality(sentence.plain), 4), -2)}"}
        found |= {"request"} if english.is_request(sentence.plain) else set()
    cues = {"momentary": english.MOMENTARY, "change": english.CHANGE, "aside": english.ASIDE}
    return found | {f"cue {name}" for name, cue in cues.items() if cue.search(" ".join(tokens))}


def lastingness(text: str) -> float:
    """From 0 to 1, as if half of all that is typed were lasting. Far less is."""
    common, weights = _model()
    total = weights[""] + sum(weights.get(each, 0.0) for each in features_of(text, common))
    return 1 / (1 + math.exp(-max(min(total, 30), -30)))


def rare_words(text: str) -> set[str]:
    """Those that are likely to name something."""
    return {token for token in tokens_of(text) if len(token) > 2} - _model()[0]


@cache
def _model() -> tuple[frozenset[str], dict[str, float]]:
    stored = json.loads(WEIGHTS.read_bytes())
    return frozenset(stored["common"].split()), stored["weights"]
