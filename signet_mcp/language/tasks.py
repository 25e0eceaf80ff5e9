"""The task that a prompt sets, the constraints that it adds, and questions about earlier work."""

import re
from collections.abc import Collection, Iterator

from signet_mcp.language import instructions
from signet_mcp.language.english import ROUTINE_WORK, SMALL_TALK
from signet_mcp.language.instructions import is_momentary, normalised, sentences_in
from signet_mcp.language.terms import query_terms

MOST_SENTENCES = 2
READ_CHARACTERS = 3000  # Past this a prompt is pasted material.

# Words that steer an agent through any task, and say nothing of which.
_STEERING = """
    amend branch changes changelog clean diff draft everything finish first format git github going
    got implement leave left lgtm lint main master merge oki open pick please pls plz pr pull push
    quick rebase remaining rest resume retry ship start stuff thx today ty way worry yesterday yup
"""
_COMMONPLACE = frozenset(query_terms(f"{SMALL_TALK} {ROUTINE_WORK} {_STEERING}"))
_ORDER = re.compile(
    r"^(?:(?:now|next|first|just|lets|go ahead and|help me|(?:can|could|would) (?:you|we)"
    r"|(?:i|we) (?:want|need|have|would like|d like)(?: you)? to|please),? )*"
    r"(?:add|allow|analy[sz]e|build|bump|change|check|clean|continue|convert|create|debug|delete"
    r"|deploy|design|disable|document|drop|enable|extract|figure|find|finish|fix|generate|get"
    r"|handle|implement|improve|integrate|investigate|look|make|merge|migrate|move|optimi[sz]e"
    r"|plan|port|refactor|release|remove|rename|replace|resolve|review|rework|rewrite|set|speed"
    r"|split|start|support|switch|track|try|update|upgrade|wire|work|write)\b(?! sure)"
    r"|^(?:i|we) (?:want|need|would like)\b|^(?:lets|(?:can|could) (?:you|we))\b"
)
# Beside these, a word of time is a deadline, and does not make the task one for the moment.
_SETS_GOAL = re.compile(
    r"^(?:(?:today|just|lets|can you|(?:i|we) (?:need|want) to|were|im),? )*"
    r"(?:add|build|finish|fix|get|implement|work)(?:ing)?\b"
)
_DEADLINE = re.compile(r"^today,? | (?:by )?(?:today|tonight|tomorrow|real quick)\b", re.IGNORECASE)
_ROUTINE_SUBJECT = re.compile(r"\b(?:tests?|bugs?|errors?|typos?|imports?|lint)\b", re.IGNORECASE)
_COMPLAINT = re.compile(
    r"\b(?:fail\w*|broken|breaks|crash\w*|flak[ye]\w*|hangs?|bug|errors?|wrong|slow|leak\w*"
    r"|(?:doesnt|isnt|not|wont) work\w*|times? out|regress\w+)\b"
)
_QUESTION = re.compile(
    r"[?？][?!]*$|^(?:what|whats|why|how|hows|where|which|who|is|are|does|did|explain|tell me"
    r"|remind me|show me)\b"
)
# Said of how to work just now, even with no word for "now".
_HOLDS_BACK = re.compile(
    r"^(?:(?:and|but|so|just|please) )*(?:dont|never|skip|ignore|disregard|leave|no need|without"
    r"|only|just|stop|hold|feel free|you (?:can|may)|its (?:ok|fine))\b"
)
_CLAUSE_END = re.compile(r"[,;] | [-–—]+ | \(| (?=but |and (?:don'?t|do not|never|skip|just) )")
_CONSTRAINS = re.compile(
    r"\b(?:keep|leave|only|without|ha(?:s|ve) to|needs? to|cant|cannot|at (?:most|least)|max"
    r"|no (?:new|more)|stay|remember|use|not|no)\b"
)

ASKS_WHAT_WAS_TRIED = re.compile(
    r"\bwhat(?:s| else| all| \w+s)? (?:(?:did|have|had|has|was) )?(?:(?:we|you|i|weve|ive) )?"
    r"(?:already |been |previously )*(?:tr(?:y|ied)|attempt(?:ed)?|ruled? out)\b"
    r"|\b(?:did|have) (?:we|you|i) (?:already|previously) tr(?:y|ied)\b"
)
ASKS_WHAT_WAS_DONE = re.compile(
    r"\bwhat (?:did|have|had) (?:we|you|i) (?:been )?(?:do(?:ne|ing)?|get done|work(?:ed|ing)? on"
    r"|finish|ship|accomplish)\b|\bwhat (?:were|was) (?:we|you|i) (?:doing|working on|up to)\b"
    r"|\bwhat (?:we|i) (?:did|worked on)\b|\bwhere (?:were we|was i|did (?:we|i) (?:leave|stop))\b"
    r"|\b(?:recap|summari[sz]e) (?:of )?(?:yesterday|today|(?:this|last) week)s?\b"
)
ASKS_WHAT_TOUCHED = re.compile(
    r"\b(?:what|who|which \w+)(?: has| have| last)? (?:touched|changed|edited|modified)\b"
    r"|\bwhy (?:did|was|were) .{0,80}\b(?:changed?|touch(?:ed)?|edit(?:ed)?)\b"
)
SAYS_IT_DID_NOT_HELP = re.compile(
    r"\bstill\b(?! (?:need|want|have|works|passes|dont (?:under|get|know)))"
    r"|\bsame (?:error|issue|problem|thing|failure)\b"
    r"|\b(?:didnt|did not|doesnt|does not) (?:help|work|fix|change)\b|\bno (?:luck|change|dice)\b"
    r"|\b(?:fail\w+|broke\w*|flak\w+|happened) again\b|^nope\b|\bmade it worse\b"
)


def subject_terms(text: str) -> set[str]:
    """The terms that tell one piece of work from another."""
    return set(query_terms(text[:READ_CHARACTERS], or_stop_words=False)) - _COMMONPLACE


def task_in(prompt: str, retracted: Collection[str] = ()) -> str:
    """What it asks for, without asides, rules, orders for the moment or `retracted` words."""
    said = [
        each
        for each in _lasting_parts(prompt)
        if not any(each in words or words in each for words in retracted)
    ]
    tasks = [*filter(is_task, said)] or [*filter(is_question, said)]
    # What follows a remark is often the task, in words or a language that no pattern knows.
    remarks = [each for each in said if not instructions.PRESENT.search(normalised(each))]
    return " ".join(tasks[:MOST_SENTENCES] or remarks[:1])


def is_task(text: str) -> bool:
    return any(
        _ORDER.search(each.plain) or _COMPLAINT.search(each.plain) for each in sentences_in(text)
    )


def is_question(text: str) -> bool:
    plains = [each.plain for each in sentences_in(text)]
    return any(map(_QUESTION.search, plains)) and not any(map(_ORDER.search, plains))


def constraints_in(prompt: str) -> str:
    """The sentences that say how the work is to be done, for the moment or for good."""
    prompt = prompt[:READ_CHARACTERS]
    cues = (_CONSTRAINS, _HOLDS_BACK, instructions.FORBIDS, instructions.WORTH_A_LOOK)
    return " ".join(
        prompt[start:stop]
        for start, stop, plain in sentences_in(prompt)
        if len(plain.split()) > 1 and not is_question(plain)
        if instructions.generality(plain) > 0
        or instructions.ASIDE.search(normalised(prompt[start:stop]))
        or instructions.CHANGE.search(plain)
        or (any(cue.search(plain) for cue in cues) and not SAYS_IT_DID_NOT_HELP.search(plain))
    )


def _lasting_parts(prompt: str) -> Iterator[str]:
    prompt = prompt[:READ_CHARACTERS]
    for start, stop, plain in sentences_in(prompt):
        sentence = prompt[start:stop]
        if instructions.ASIDE.search(normalised(sentence)) or instructions.CHANGE.search(plain):
            continue
        kept = _before_any_order(
            _DEADLINE.sub("", sentence) if _SETS_GOAL.search(plain) else sentence
        )
        is_routine_task = _ORDER.search(plain) and _ROUTINE_SUBJECT.search(kept)
        if is_routine_task or (subject_terms(kept) and len(kept) >= len("fix ssl")):
            yield kept


def _before_any_order(sentence: str) -> str:
    """ "Add refunds, but don't run the tests yet" keeps its first clause."""
    ends = [(end.start(), end.end()) for end in _CLAUSE_END.finditer(sentence)]
    start = kept = 0
    for stop, after in [*ends, (len(sentence), 0)]:
        clause = sentence[start:stop]
        plain = next((each.plain for each in sentences_in(clause)), "")
        if is_momentary(clause) and not subject_terms(instructions.MOMENTARY.sub("", plain)):
            is_bare = len(plain.split()) <= 3  # ", for now" is said of all that came before.
            return "" if is_bare else sentence[:kept]
        holds_back = _HOLDS_BACK.search(plain) and (start or not _SETS_GOAL.search(plain))
        if is_momentary(clause) or holds_back or _is_rule(plain):
            return sentence[:kept]
        start, kept = after, stop
    return "" if any(_is_rule(each.plain) for each in sentences_in(sentence)) else sentence


def _is_rule(plain: str) -> bool:
    if _ORDER.search(plain):
        return False
    return instructions.generality(plain) >= 2 or bool(instructions.FORBIDS.search(plain))
