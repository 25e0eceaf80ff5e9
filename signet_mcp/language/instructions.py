"""How lasting a sentence typed to an agent sounds. English only, as people really type it.

No cue decides by itself: "always" is as often a bug report as a rule. Each adds or takes points.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from signet_mcp.language.english import STOP_WORDS


class Sentence(NamedTuple):
    start: int
    stop: int
    plain: str  # Lower case, with no apostrophes and no opening filler.


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_NOT_TYPED = re.compile(r"(?s:```.*?(?:```|\Z))|^[ \t]*(?:[>|$➜#]|at |File \").*", re.MULTILINE)
_SENTENCE = re.compile(r"(?:`[^`\n]*`|[^\n.!?]|[.!?](?![.!?]*(?:\s|$)))+[.!?]*")
# Where one breath holds a statement and then a request, or an aside after a request.
_TURN = re.compile(
    r",? (?=(?:so |and |anyway,? |now )?(?:can|could|would) (?:you|u)\b|anyway\b|oh and\b"
    r"|yeah so\b)"
    r"|(?:,| -) (?=(?:and |but )?(?:also|btw|fyi|by the way)\b|and (?:i guess )?(?:don'?t|never)\b)"
    r"| (?=(?:and|but) (?:please |pls )?(?:from now on|going forward|in (?:the )?future)\b)",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"^(?:(?:[-*•]|\d+[.)]|n+o+(?=\s*[,.!-]|\s+(?:no|so|we|i|this|its|dont|never|use)\b)"
    r"|no{2,}|nope"
    r"|nah|ok(?:ay)?|k|oh+|ah+|hm+|um+|ugh+|so|and|but|also|plus|btw|fyi|hey|yo|well|yeah|yes|wait"
    r"|actually|again|please|pls|plz|sorry|thanks|haha|lol|dude|bro|great|good|cool|nice|then"
    r"|by the way|one more thing)(?:[\s,.:;!-]+|$))+"
)
_SPELLINGS = (
    (re.compile(r"\b(?:alw[ay]{1,3}s+|allways|alwyas|awlays|alays|alway)\b"), "always"),
    (re.compile(r"\b(?:nev[ae]?r+|nver|neevr|nevre)\b"), "never"),
    (re.compile(r"\b(?:do not|dnot|donot|dnt|dotn)\b"), "dont"),
    (re.compile(r"\bform (?=now on\b)"), "from "),
    (re.compile(r"\bevry\b"), "every"),
    (re.compile(r"\bu\b"), "you"),
)

_VERB = (
    r"(?:use|run|add|put|keep|write|make|call|name|prefix|follow|include|check|ask|create|open"
    r"|return|wrap|prefer|avoid|commit|push|test|build|format|install|import|log|store|pin|update"
    r"|start|branch|rebase|squash|sign|explain|answer|reply|read|pass|set|go|stick|do|leave|tag)"
)
_PLACE = r"(?:repo|repos|repository|repositories|projects?|code ?bases?|monorepo|workspace|team)"
_NOT_PLURAL = (
    r"(?!(?:this|its|thats|theres|lets|is|was|has|does|yes|as|looks|seems|sounds|works)\b)"
)
_PLURAL = (
    rf"(?:[\w/.`-]+ ){{0,3}}?{_NOT_PLURAL}[a-z][\w/.-]*[^\Wsu]s(?: (?:of|for|in|to) [\w/.-]+)?"
)
_PAST = (
    r"(?!(?:\w+ed|got|gets?|see|reach|hit|was|were|had|saw|said|did|ran|went|made|heard|seen|been"
    r"|mind)\b)"
)

# The things of the craft, in the plural: of these people make rules, and of others, features.
_CRAFT = (
    r"(?:commits|messages|msgs|branches|pushes|prs|pull requests|descriptions|tests|specs|mocks"
    r"|comments|docstrings|docs|imports|exports|errors|exceptions|functions|methods|classes|types"
    r"|variables|names|constants|logs|migrations|dependencies|deps|libraries|secrets|credentials"
    r"|emojis?|semicolons|tabs|globals|components|endpoints|queries|scripts|statements|strings)"
)
# Such things in general: with no "the", "these" or "existing" to pick some out.
_ANY_CRAFT = (
    r"(?:(?!(?:the|th[eo]se|this|my|any|all|some|existing|other|more|those|it|to|for)\b)"
    rf"[\w-]+ ){{0,2}}{_CRAFT}\b"
)
# What an agent does, as against what a program does.
_WORK = (
    r"(?:use|run|commit|push|merge|rebase|amend|add|write|test|lint|format|import|log|mock|edit"
    r"|touch|modify|hardcode|install|deploy|pin|prefer|follow|put|name|throw|ask|wrap|store)"
)

MOMENTARY = _any(
    r"\bnot (?:this|right this) (?:second|minute)\b|\bnot while\b|\bhang on\W*$|\bfor a quick\b",
    r"\b(?:for|right|just|not) now\b|\byet\b|\b(?:for|at) the mo+m+ent\b|\bfor the time being\b",
    r"\b(?:this|that) (?:once|time|round|run|pass|morning|afternoon|evening|session|ticket)\b",
    r"\b(?:for|on) this one\b",
    r"\b(?:for|in|on) this (?:pr|task|test|case|change|fix|commit|demo|step|bug|issue)\b",
    r"\b(?:today|todays|tonight|tomorrow|temporar\w+|atm|real quick|one-off|just once|later)\b",
    r"\bfor an? (?:sec|second|minute|moment|bit|while|day)\b|\bhold (?:off|on|the)\b",
    r"\b(?:until|till|til) (?:i|we|the|th[ia][st]|my|our|s?he|they|its?|you|im|\w+day)\b",
    r"\bby (?:eod|noon|lunch|(?:the )?evening|end of day)\b|\bwhile (?:i am|im|we are)\b",
    r"\b(?:i am|im|is|are) (?:still |currently )(?!learn)\w+ing\b|\bnot \w+(?: \w+){0,4} now\b",
)
EVERYWHERE = _any(
    rf"\b(?:any|all|every|each)(?: (?:of|my|our|the|other|single))*"
    rf"(?:(?:(?<=\bmy)|(?<=\bour)|(?<=\bthe)) (?!in\b|of\b)\w+(?= \w+s\b))? {_PLACE}\b",
    r"\b(?:whatever|wherever|whichever) (?:we|i|you)(?:re|m| are| am)? work",
    r"\b(?:everything|anything|(?:any|every|all) [\w ]{1,16}) (?:you|we|i) (?:ever \w+|do\b(?! not)"
    r"|(?:write|make|build) for me)",
    rf"\b(?:across|whatever|whichever|regardless of|no matter)(?: \w+)? {_PLACE}\b",
    rf"\bnot (?:just|only) (?:here|(?:in )?this (?:one|{_PLACE}))\b|\b(?:global rule|globally)$",
    r"\bhere (?:or|and) (?:else|any|every)where\b|\b(?:anywhere|everywhere) else\b",
)
LOCAL = _any(rf"\bthis {_PLACE}\b|\bhere\b")
NEGATES = _any(r"\b(?:no+|not|never|dont|didnt|stop|avoid|instead|without|why)\b")
FORBIDS = _any(
    rf"\bnever\b {_PAST}|\bever\b[.!]*$|\bdidnt ever\b|\bhands off\b|\boff[- ]limits\b",
    r"(?:^|[,;:-] |\b(?:we|you|and|please|pls|just|so) )(?:dont|stop \w+ing|quit \w+ing|avoid)\b"
    r"(?! (?:think|know|understand|see|get|need|have|seem|worry|care|forget|bother|want to)\b)",
    r"^no (?:more )?(?!need|problem|worries|idea|errors?|luck|change|wait|way|thanks|i\b|it)\S",
    r"\b(?:must not|mustnt|not (?:allowed|acceptable|yours|permitted)|forbidden|banned)\b",
)
IMPERATIVE = _any(
    r"^(?:just )?(?:use|run|keep|put|prefer|avoid|stick|follow|write|name|prefix|wrap|pin|store)\b"
)
_QUESTION = _any(
    r"\?[?!]*$",
    r"^(?:what|whats|why|how|where|which|who|is|are|does|did|should|shall)\b(?! many times)",
)
_REQUEST = _any(
    r"^(?:can|could|would|will) (?:you|we)\b|^(?:lets|now|next|first|try|maybe|i think|i guess)\b",
    r"^(?:fix|implement|investigate|look|review|continue|debug|refactor|find|show|help|see)\b",
)
_STANDING = _any(
    r"\bfrom (?:now|here) on\b|\b(?:going|moving) forwards?\b|\bin (?:the )?future,? (?:please|pls"
    rf"|always|never|dont|when|if|{_VERB})\b|\bfuture reference\b|\bnext time,? (?:you"
    rf"|please|use|dont|ask)\b|\bhenceforth\b",
    r"\bhouse style\b",
    r"\b(?:as an?|house|general|golden|ground|standing|team|new|hard"
    r"|one) rules?\b(?! (?:for|to|in))",
    r"\brule of thumb\b|\bfor the record\b|\bgeneral matter\b|\bby convention\b"
    r"|^(?:rule|policy|convention)\b[\w ]{0,24}:",
    r"\b(?:our|the|team) (?:convention|policy|standard|style|rule) (?:here )?is\b",
    r"^(?:remember|keep in mind|note to self)(?: also)?(?::|,| that| this| we| i"
    r"| \w+ things)|\bmake a note\b",
    r"\b(?:sick|tired) of (?:saying|telling|repeating)|\bhow many times\b|\bkeep telling\b",
    r"\byou keep (?:forgetting|ignoring|using|adding)\b",
    r"\b(?:already|ive|i have|i) told you\b|\b(?:ever|never) again\b",
    r"\b(?:now|today) (?:or|and) (?:ever|always|(?:any|every) other (?:day|time))\b",
)
# Each is a way of saying that something holds in general, with its points.
_CUES = (
    (3, _STANDING),
    (2, EVERYWHERE),
    (1, _any(rf"\b(?:i want|id like|goes for|applies|please)\b.*\b(?:any|all) (?:my )?{_PLACE}")),
    (1, _any(rf"\b(?:any|all|every) (?:my )?{_PLACE}\b.*\b(?:i want|id like|id prefer|please)\b")),
    (1, _any(rf"^(?:in|for|across) (?:any|all|every)(?: of)?(?: my)? {_PLACE}\b")),
    (
        3,
        _any(
            rf"(?:^|[,;:-] |\b(?:and|please|pls|just|so|but) )(?:always|never) {_PAST}(?!the |a )\S"
        ),
    ),
    (-1, _any(r"^(?:it|this|that|they) (?:should|must|needs?)\b")),
    (2, _any(rf"\bwe (?:always|never) {_PAST}")),
    (1, _any(rf"\bwe (?:should |must |will |need to )?(?:always|never) {_WORK}\b(?! the\b)")),
    (3, _any(r"\byou (?:should|must|need to|have to) (?:always|never)\b|\bdont ever\b")),
    (3, _any(r"\b(?:make sure|be sure|remember|can|could|would) (?:to|you) (?:always|never)\b")),
    (
        2,
        _any(
            rf"^(?:dont|avoid|stop|no more) {_WORK}(?:ing)? {_ANY_CRAFT}",
            rf"^(?:no|avoid|prefer|keep|i like|for new) {_ANY_CRAFT}(?! needed| yet| found| are)",
            rf"^(?:all |new )*{_ANY_CRAFT} (?:should|need)(?! (?:all |now "
            rf"|still )?(?:pass|fail|work))",
        ),
    ),
    (2, _any(r"\b(?:should|must|to|is|are|go|goes|gets?) (?:always|never)\b")),
    (3, _any(r", always\W*$")),
    (-2, _any(r"^(?:the )?users?\b|\bnow\W*$")),
    (
        3,
        _any(
            r"(?:^|[,;:-] |\b(?:here|repo|project|because|since|but) )we (?:only |usually "
            r"|generally |normally |typically |strictly )?(?:use|prefer|follow|target|pin|squash"
            r"|rebase|support|stick|standardi[sz]e|avoid|dont (?:use|do|allow))\b"
            r"(?! (?:it|this|that|these|those|them|the|a|an)\b)"
        ),
    ),
    (
        2,
        _any(
            r"(?:^|[,;:-] )we (?:only |usually |generally )?(?:dont (?!need|want|have|know|seem|see"
            r"|care|get|actually|really)|(?:keep|run|put|write|deploy|name|store|do|track|ship) )",
            r"\bin our (?:code|tests|apis?|services)\b|^our \w+ (?:is|are|uses?) \S+$",
        ),
    ),
    (2, _any(rf"\b(?:in|on|for) (?:this|our) {_PLACE}\b|\b(?:around|round) here\b")),
    (
        3,
        _any(
            rf"^(?:this|our|the) {_PLACE} (?:is (?:an? \S+ \w+$|\S+$|\S+,? not)|uses"
            rf"|runs on|requires)",
            r"^(?:you are|youre) (?:running )?(?:in|on) (?!the|a |an )",
            r"\b(?:my|local) (?:machine|laptop|shell|os|box) (?:is (?:an? |on )?(?:mac"
            r"|windows|linux|arm|wsl)|runs)",
            r"^(?:im|i am|were|we are) (?:on|using) [\w .+#-]{2,24},? so (?:no|dont|use|never)\b",
        ),
    ),
    (
        3,
        _any(
            r"\bi (?:\w+ly |much |always |do )?(?:prefer|hate|dislike|cant stand)\b"
            r"(?! (?:it|this|the|to|option|that \w|a|your)\b)",
            r"\bi like\b.{2,60}\b(?:more than|better than|over)\b|\bmy (?:preference|pet peeve)\b",
        ),
    ),
    (1, _any(r"\bid? (?:would )?(?:prefer|rather|like (?:my|to keep)|dont (?:like|want))\b")),
    (2, _any(r"^stop (?!trying|working|running)\w+ing\b")),
    (
        2,
        _any(
            r"(?:^|[:,] )(?:every|all|any|each)(?: new)? (?!of |the |this |these |good)[\w -]{3,40}"
            r" (?:must|should|gets?|needs?|go|goes|ha(?:s|ve) to|requires?|uses?|lives?)\b",
            rf"(?:^|[:,] |\band ){_PLURAL} (?:always |only |all |never )?(?:must|belong|go"
            r"|stay|start with|end with|have to)\b",
        ),
    ),
    (1, _any(rf"(?:^|[:,] ){_PLURAL} (?:are(?! \w+ing| not| still| now)|should|use|live)\b")),
    (
        2,
        _any(
            rf"^(?:when(?:ever)?|before(?! you ask)|after|every time|any ?time) (?:you "
            r"|we |\w+ing )\w+.{{0,60}}"
            rf"\b(?:always|never|dont|make sure|also|{_WORK} (?:an?|the))\b",
            r"\b(?:before|after) (?:every|each|any)\b|\b(?:whenever|every time) you\b",
            r"\bbefore (?:you )?(?:commit|push|merg|open)(?:ting|ing)?\b",
        ),
    ),
    (1, _any(r"\b(?:everywhere|anywhere|by hand|manually|in general|generally|by default)\b")),
    (1, _any(r"\bonly\b|\b(?:instead of|rather than)\b|, (?:not|never) \w")),
    (1, FORBIDS),
    (1, _any(r"^dont (?:use|mock) (?!th|it\b|any|my |a )")),
    (1, _any(r"^(?:make sure|be sure|remember to|no need)|\byou (?:should|must|need to)\b")),
    (1, IMPERATIVE),
    # A reason that will be as true tomorrow.
    (
        1,
        _any(
            r"\b(?:takes?|taking|ooms?|freezes|breaks|wrecks|overwrites|owns|i hate)\b",
            r"\b(?:because|since|cause|bc|as) (?:its|it is|they are|theyre|we|i)\b",
            r"\b(?:too slow|last time|nobody|burned|bit us|killed us|for a reason)\b",
        ),
    ),
    (1, _any(r"\b(?:takes|taking) (?:like |about |over )?(?:\d|forever|ages|hours)")),
    (2, _any(rf"\bi (?:always|never) {_VERB}\b")),
    # These point at the task in hand.
    (-3, _any(r"^(?:it|this|that|these|those|they|thats|there)\b(?! " + _PLACE + ")")),
    (
        -1,
        _any(
            rf"\b(?:this|these|those)\b(?! {_PLACE}| box| machine)",
            r"^(?:(?:dont|never|always|we|just) )*\w+ (?:it|that|them)\b",
        ),
    ),
    (-2, _any(r"\b(?:maybe|i think|i guess|not sure|perhaps|i wonder|probably|might|seems?)\b")),
    (-1, _any(r"^if\b|\b(?:then|and) (?:commit|push)\b|\bthe users?\b")),
)
# Right about one time in ten: enough to have a model or a person look, and no more.
WORTH_A_LOOK = _any(
    r"\b(?:always|never|should(?:nt)?|must|instead|prefer\w*|convention|idiomatic|supposed to)\b",
    r"\b(?:better to|rather|make sure|no need|we (?:use|have|keep|want|dont)|best practice)\b",
    r"(?<!\bi )\bdont (?!know|think|see|understand|worry)\w|\bstop \w+ing\b"
    r"|\bnot \w+(?:ed|ing) to\b",
    r"\bwhy (?:did|are|do|would) you\b|\bwhats the point\b|\bi (?:said|asked you|meant?)\b",
)
ASIDE = _any(
    r"\b(?:btw|fyi|by the way|heads[- ]up|note that|for (?:background|information|context))\b",
    r"\b(?:before you ask|in case (?:that|it) matters|so you know|should have (?:said"
    r"|mentioned))\b",
)
CHANGE = _any(
    r"\bwe(?:ve| have)? (?:just |now |finally )?(?:moved|switched|migrated|dropped|ditched|replaced"
    r"|upgraded|renamed|stopped using|no longer)\b|\b(?:anymore|any more|no longer)\b",
    r"\b(?:moved|switched|migrated) (?:over )?to\b|\bis (?:gone|history|deprecated|dead)\b",
    r"\b(?:have|has|ve) (?:replaced|changed|upgraded)\b|\bnow (?:means|uses|lives|runs)\b",
)
GIVEN_UP = _any(
    CHANGE.pattern,
    r"\b(?:gone off|going away|rid of|replac(?:es|ed)|disregard|forget (?:what|about)|scrap|ditch)",
    r"(?:s| is| are) (?:out|gone|dead)(?:[,.;!]|$)|\b(?:lost|abandoned|retired|dropped)\b",
)
OBJECTION = _any(
    r"^\W*(?:\w+\W+){0,2}?(?:n+o+|nope|nah|stop|wait|ugh+|whoa|woah|argh|wtf|no+pe|oops|ah+|eh)\b",
    r"\b(?:why (?:did|are|is|would) |what are you doing|wrong|not like that|absolutely not)",
    r"\b(?:you (?:just )?\w+ed|i see you|i should have said|i said|thats not|undo|revert)\b",
)
# What is so today and will be tomorrow, as against what happened or is wanted.
PRESENT = _any(
    r"\b(?:is|are|its|thats|has|have|does|doesnt|wont|cant|needs?|goes|go|gets|works|uses|lives)\b",
    r"\b(?:owns|runs|takes|holds|makes|comes|means|breaks|handles|manages|generates)\b",
)

MOST_WORDS = 45


def sentences_in(text: str) -> list[Sentence]:
    """Those of the writer's own prose: not code, quoted lines or a pasted terminal."""
    prose = _NOT_TYPED.sub(lambda match: "\n" * len(match[0]), text)
    return [
        Sentence(start, stop, plain)
        for whole in _SENTENCE.finditer(prose)
        for start, stop in _parts(prose, whole)
        if (plain := _FILLER.sub("", normalised(prose[start:stop])))
    ]


def normalised(text: str) -> str:
    text = " ".join(re.sub("['’]", "", text.casefold()).split())
    for misspelt, word in _SPELLINGS:
        text = misspelt.sub(word, text)
    return text


def is_momentary(text: str) -> bool:
    """Whether it is an order for the moment, which no later session should be given."""
    plain = normalised(text)
    return bool(MOMENTARY.search(plain)) and not _STANDING.search(plain)


def is_request(plain: str) -> bool:
    """A question or a task, unless it is put as one out of politeness alone."""
    is_general = _STANDING.search(plain) or re.search(r"\byou (?:please )?(?:always|never)", plain)
    return bool(_QUESTION.search(plain) or _REQUEST.search(plain)) and not is_general


def generality(plain: str) -> int:
    """Points for sounding like a lasting statement. Three are usually enough."""
    words = plain.split()
    if len(words) > MOST_WORDS or sum(word not in STOP_WORDS for word in words) < 2:
        return 0
    points = sum(worth for worth, cue in _CUES if cue.search(plain))
    return points - 3 * is_request(plain)


def _parts(prose: str, whole: re.Match[str]) -> Iterator[tuple[int, int]]:
    start = whole.start()
    for stop, after in [*(turn.span() for turn in _TURN.finditer(prose, *whole.span())), (0, 0)]:
        piece = prose[start : stop or whole.end()]
        yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start = after
