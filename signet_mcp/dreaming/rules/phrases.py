"""The pieces that patterns are made of, and the tests that a captured phrase must pass."""

import re

# A name such as `pnpm`, `billing-api`, `PostgreSQL 16` or `GitHub Actions`.
_TOKEN = r"`[^`]{1,60}`|[\w@][\w.+#/@:-]*"
NAME = rf"(?:{_TOKEN})(?: (?-i:[A-Z\d][\w.+#-]*)){{0,3}}"
PROPER = r"(?-i:[A-Z][\w&.-]+(?: (?:of |de )?[A-Z][\w&.-]+){0,3})"
PHRASE = r"[^,;:()]{2,80}?"
TOPIC = r"[\w./-]+(?: [\w./-]+){0,3}?"
ADVERBS = (
    r"(?:(?:now|also|still|currently|really|actually|definitely|absolutely|always|usually"
    r"|generally|much|strongly|just) )*"
)
# A reason or an aside may follow a statement, and is no part of it.
END = (
    r"(?: (?:now|instead|too|these days|from now on|going forward|everywhere|last \w+|yesterday"
    r"|in this (?:project|repo|repository|codebase)))?"
    r"(?:$|,? (?:because|since|so|but|which)\b| \(|, (?:not|as|it|and it)\b)"
)
# What is done in a project. A closed list keeps out "never give up" and "we decided to eat".
_VERBS = """
    add adopt annotate answer ask avoid branch build bump call catch change check commit create
    delete deploy deprecate disable document drop edit enable end follow force-push format
    hard-?code import include indent install keep lint log merge migrate mock modify name open pass
    pin prefer prefix print publish push put raise rebase release remove rename replace reply
    require respond return review rewrite run set ship sign skip sort split squash start store
    suffix support switch tag test touch update upgrade use validate wrap write
"""
VERB = f"(?:{'|'.join(_VERBS.split())})"
REPLACED = re.compile(r",? (?:instead of|rather than|not) \S+", re.IGNORECASE)

# Words that point at something outside their clause, which a later reader will not have.
_POINTING = re.compile(
    r"\b(?:it|its|it's|this|that|these|those|them|they|their|he|she|him|her|his|ones?|here|there"
    r"|you|your|yours|such|same|both|above|below|former|latter|something|anything|stuff|things?"
    r"|what|how|where|why|options?|ideas?|suggestions?|today|tonight|tomorrow|so far)\b",
    re.IGNORECASE,
)
_NO_NAME = re.compile(
    r"(?:an?|the|some|any|all|no|not|more|most|my|our|me|us|I|we|to|of|in|on|for|with|and|or|up"
    r"|only|also|now|again|each|every\w*|\w+one|\w+body|nothing|another|other|who|which|\d+)$",
    re.IGNORECASE,
)
_VERSION = re.compile(r"[ :@-]?v?\d[\d.x]*$")


def stands_alone(phrase: str) -> bool:
    return not (_POINTING.search(re.sub(r"`[^`]*`", "", phrase)) or _NO_NAME.match(phrase))


def bare(phrase: str) -> str:
    return re.sub(r"^(?:the|an?|our|my|all) ", "", phrase, flags=re.IGNORECASE).strip("` ")


def without_version(name: str) -> str:
    return _VERSION.sub("", name).casefold()
