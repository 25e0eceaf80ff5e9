"""What an agent's reply reports, without its narration and courtesies. English only."""

import re
from collections.abc import Iterator

from signet_mcp.language.instructions import normalised

READ_CHARACTERS = 6000

_NOT_PROSE = re.compile(
    r"(?s:```.*?(?:```|\Z))|(?s:<think>.*?</think>)|</?think>|^[ \t]*\|.*|^\W*$", re.MULTILINE
)
_MARKUP = re.compile(r"^[ \t]*(?:#+|[-*•>]|\d+[.)])[ \t]+|\*\*", re.MULTILINE)
_SENTENCE = re.compile(r"(?:`[^`\n]*`|[^\n.!?。]|[.!?](?![.!?]*(?:\s|$)))+[.!?。]*")
_LEAD_IN = r"^(?:(?:ok(?:ay)?|now|next|first|then|so|good|great|perfect|alright|and|but)\W+)*"
_NARRATION = re.compile(
    rf"{_LEAD_IN}(?:let me|lets|ill|i will|im (?:going to|now|\w+ing)|i am (?:going to|now)"
    r"|i (?:need|want) to|i should|time to)\b"
    rf"|{_LEAD_IN}(?:check|look|read|runn|search|inspect|start|try|verify|explor)ing\b"
    r"|[,;—-] ?(?:so |now )?let me\b|^now\b.*:$"
)
_COURTESY = re.compile(
    r"^(?:youre (?:very )?welcome|(?:youre|you are) (?:absolutely )?right|no (?:problem|worries)"
    r"|any ?time|my pleasure|(?:happy|glad) (?:to|i|it|that)|good (?:luck|night|catch|point|call)"
    r"|have a|see you|talk (?:soon|later)|thanks|thank you|sorry|i apologi[sz]e|feel free|enjoy"
    r"|(?:just )?(?:let me know|ping me|shout|say the word)|if you (?:want|need|like|would)"
    r"|(?:is there )?anything else|(?:do you )?want me to|would you like|sh(?:all|ould) i"
    r"|got it|understood|noted|will do|sounds good|makes sense|of course|sure\b|on it)\b"
    r"|^(?:ok(?:ay)?|perfect|great|excellent|good|nice|cool|right|yes|yep|hi|hello|bye|cheers"
    r"|np|summary(?: of \w+)?|changes(?: made)?)\W*$"
    # These repeat an order, which may have been for the moment.
    r"|\bas (?:you )?(?:asked|requested|instructed)\b|\bper your\b|\bi (?:wont|will not)\b"
    r"|^(?:ok(?:ay)?\W+)?(?:not|skipping|holding|leaving)\b.*\b(?:now|yet|today|until)\b"
)
_UNFINISHED = re.compile(
    r"\bstill (?:\w+ )?(?:fail|break|broken|red|need|missing|open|flak|to |pending|hang|crash|not"
    r"|error|time|throw|left|ha(?:s|ve) to)"
    r"|\b(?:not|nt|havent|hasnt|isnt|arent|no)\b.{0,60}\byet\b"
    r"|^(?:remaining|left|todo|to do|next(?: steps?| up)?|outstanding)\b ?(?::|is\b|$)"
    r"|\b(?:left|remains?|yet) to (?:do|be|\w+ )|\b(?:is|are) (?:next|left|pending|failing)\b"
    r"|\b(?:half ?way|half[- ]done|unfinished|incomplete|partly|partially|wip|blocked on)\b"
    r"|\b(?:(?:is|are|work) in progress|whats left|next step is|so far|remains?\W*$)"
    r"|\b(?:not|isnt|arent) (?:done|finished|implemented|wired|working|started|written)\b"
    r"|\b(?:couldnt|could not|unable to|wasnt able to) (?:get|fix|finish|find|reproduce)\b"
    r"|^next,? (?:ill|i will|i need|we need)\b|\bhalf of\b"
    r"|\b(?:havent|didnt) (?:touch|start|get to)"
    r"|\b(?:not|isnt|arent) (?:handled|hooked|covered)\b"
    r"|(?<!the )(?<!fixed )\b(?:[1-9]\d*|one|two|three"
    r"|some) (?:\w+ )?(?:fails?|failing|remain\w*|to go)\b"
)
_NOTHING_LEFT = re.compile(r"\b(?:nothing|none|no \w+) (?:\w+ )?(?:left|remain|still|pending)")
_FINISHED = re.compile(
    r"\b(?:done|finished|completed?|fixed|resolved|implemented|committed|pushed|merged|released"
    r"|published|deployed|shipped|green|pass(?:es|ed|ing)?|works|succe\w+|all set|accomplished)\b"
    r"|\b(?:pr|pull request) (?:#?\d+ )?(?:is |was )?(?:created|open(?:ed)?|updated|live|up)\b"
)
_EXPLAINS = re.compile(
    r"\b(?:because|caused?|root cause|due to|the (?:issue|problem|fix|error|culprit|reason)"
    r"|turn(?:s|ed) out|fixed (?:it )?by|was missing|needs?|needed|requires?|had to)\b"
)
_SETBACK = re.compile(
    r"\b(?:didnt|did not|doesnt|does not) (?:help|work|fix|change|make|solve)\b|\bruled out\b"
    r"|\bno (?:luck|change|effect|difference|improvement)\b|\b(?:i |^)(?:reverted|tried)\b"
    r"|\bstill (?:\w+ )?(?:fail|broken|flak|hang|crash|time|happen|slow|leak|red|error)"
    r"|\bsame (?:error|failure|result)\b|\bmade (?:it|things) worse\b|\bdead end\b"
)
_OWN_CHANGE = re.compile(
    r"^(?:i |ive |also |then )+(?!revert|think|see|need)\w|^(?!revert|fail)\w+ed "
)


def statements_in(reply: str) -> list[str]:
    """The sentences that report something."""
    return [
        sentence
        for sentence, plain in _sentences(reply)
        if not _COURTESY.search(plain)
        if not _NARRATION.search(plain) or _UNFINISHED.search(plain) or _SETBACK.search(plain)
    ]


def is_chatter(plain: str) -> bool:
    """Whether a sentence only narrates, or is a courtesy."""
    return bool(_NARRATION.search(plain) or _COURTESY.search(plain))


def gist_of(reply: str, length: int) -> str:
    """Its opening, and then what it says is left, which a cut would otherwise lose."""
    said = statements_in(reply)
    if len(whole := _joined(said)) <= length:
        return whole
    left = next((at for at, each in enumerate(said) if says_unfinished(each)), 0)
    if len(_joined(said[: left + 2])) <= length or not left:
        return _cut(whole, length)
    opening = _cut(_joined(said[:left]), length // 2)
    return _cut(f"{opening} {_joined(said[left:])}", length)


def intent_of(reply: str, length: int) -> str:
    """With its narration, which may be all that tells what an edit was for."""
    said = [each for each, plain in _sentences(reply) if not _COURTESY.search(plain)]
    return _cut(_joined(said), length)


def explanation_in(reply: str) -> str:
    """From the first sentence that gives a cause or a remedy."""
    said = statements_in(reply)
    first = next((at for at, each in enumerate(said) if _EXPLAINS.search(normalised(each))), None)
    return "" if first is None else _joined(said[first:])


def says_unfinished(reply: str) -> bool:
    plains = [plain for _, plain in _sentences(reply) if not _COURTESY.search(plain)]
    return any(_UNFINISHED.search(each) and not _NOTHING_LEFT.search(each) for each in plains)


def says_finished(reply: str) -> bool:
    is_claimed = any(_FINISHED.search(normalised(each)) for each in statements_in(reply))
    return is_claimed and not says_unfinished(reply)


def says_setback(reply: str) -> bool:
    return any(_SETBACK.search(plain) for _, plain in _sentences(reply))


def describes_change(reply: str) -> bool:
    return any(_OWN_CHANGE.search(plain) for _, plain in _sentences(reply))


def _sentences(reply: str) -> Iterator[tuple[str, str]]:
    prose = _MARKUP.sub("", _NOT_PROSE.sub("", reply[:READ_CHARACTERS]))
    for found in _SENTENCE.findall(prose):
        if any(map(str.isalnum, found)):
            yield " ".join(found.split()), normalised(found)


def _joined(sentences: list[str]) -> str:
    """The items of a list have no full stops of their own."""
    ended = (each if each[-1] in ".!?:;。" else f"{each};" for each in sentences)
    return " ".join(ended).rstrip(";:")


def _cut(line: str, length: int) -> str:
    return line if len(line) <= length else f"{line[: length - 1]}…"
