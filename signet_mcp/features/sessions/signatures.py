"""A failure's signature: its error lines, without what differs from one run to the next."""

import re
from collections.abc import Iterator

from signet_mcp.language.english import STOP_WORDS
from signet_sync.tool_calls import without_terminal_codes

MOST_SIGNATURES = 4
LONGEST_LINE = 300

_ERROR = re.compile(
    r"(?:error|exception)\b|\b(?:err|fail(?:ed|ure|s)?|fatal|panic(?:ked)?|denied|refused|cannot"
    r"|can't|could not|couldn't|not found|no such|no matches|undefined|unable to|timed out|invalid"
    r"|does not exist|already (?:in use|exists)|unrecognized|unknown|missing|not installed)\b"
    r"|^E {2,}|segmentation fault",
    re.IGNORECASE,
)
# Source code, stack frames, warnings, and a tool's closing words on whatever went wrong.
_NOT_THE_CAUSE = re.compile(
    r"^\s*(?:[>+|$#]|- |"
    r"\d+\s*[|│]|(?:at|raise|except|throw|catch|return|if|def|import|from) |File \")"
    r"|^\W*(?:warn(?:ing)?|hint|note|help|info)\b|\bwarning:|\.{5,}"
    r"|exit(?:ed)?(?: with)?(?: exit)? (?:code|status)|non-zero|\*\*\* \[|ELIFECYCLE"
    r"|: line \d+: (?:alias|export|complete|compdef|bind):"  # From a shell's start-up files.
    r"|exited \(\d+\)"
    r"|could not compile|aborting due|(?:command|script|task|build|hook|run)\b.{0,40}\bfailed\W*$"
    r"|failed to push some|complete log|for more information"
    r"|^\W*failed:\s+\S+$|\berror collecting\b"
    r"|^FAILED .*\.\.\.$"
    r"|(?<!port )\b\d+ (?:errors?|failed|failing|problems?)\b|above exception|while importing test"
    r"|^\S+:\d+: \w+$|^\W*(?-i:FAIL(?:ED)?|ERROR)\W+\S+(?: \(.*\)| >.*)?$"
    r"|^_{3,}|^npm \w+!? (?:code|path)",
    re.IGNORECASE,
)
_PREFIX = re.compile(r"^(?:E |Output: )")  # Of pytest, and of Gemini CLI.
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b(?=[: ])")
_MODULE = re.compile(r"(?<![\w.])(?:[a-z_]\w*\.)+(?=[A-Z]\w*(?:Error|Exception)\b)")
_VARYING = re.compile(
    r"\[(?:redacted|secret|withheld)[^\]]*\]|\b\w+://\S+|\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}\b"
    r"|\b0x[0-9a-f]+\b|\b(?=[a-f]*\d)[0-9a-f]{7,}\b|\b\d{4}-\d\d-\d\dt[\d:.]+z?"
    r"|(?<![\w.@~/\\-])[\w.@~/\\-]+\.\w{1,5}(?::\d+"
    r"|\(\d+,\d+\))+|\b\d[\d.]*(?:ms|s|m|h|[kmg]i?b)\b",
    re.IGNORECASE,
)
_PATH = re.compile(r"(?<![\w.@~+-])(?:[a-z]:)?(?:[\w.@~+-]*[/\\])+([\w.@+-]*)", re.IGNORECASE)
_ADDRESS = re.compile(r"\b(?:\d+(?:\.\d+){3}|localhost)\b")
_PORT = re.compile(r"(?:\bport |(?<!\w):)(\d{4,5})\b")
_WORD = re.compile(r"[^\W\d]\w*(?:[.-]\w+)*")
_SERIAL = re.compile(r"[_-]\d+\b|(?<=[_-])(?=[a-z]*\d)[a-z\d]{6,}\b")
# An error made only of these could have any cause.
_COMMON = """
    aborted eof killed looking matching terminated
    alias because cp create finished indent mv regular rm tobe toequal
    abort access actual address already argument arguments assert assertion attribute bad
    bash build call called cannot cd check checks close closed code command compilation compile
    connect connection content data defined denied directory e eacces eaddrinuse econnrefused
    econnreset empty end enoent equal err errno error errors eval exceeded exception execute exist
    exists exit expect expected fail failed failing fails failure failures false fatal fetch file
    files find folder found function git got id import index input install internal invalid json
    key last length line list listen load local localhost ls main make map match matches missing
    module name named network node none nonetype npm null number object occurred one open operation
    option os output package panic panicked parse path permission port process properties property
    range read reading received recent refused request resolve response result run running runtime
    script server sh something stack status str string subscriptable suite syntax test tests thread
    time timed timeout token traceback true try type unable undefined unexpected unhandled unknown
    use value went wrong zsh int t s
"""
_GENERIC = STOP_WORDS | frozenset(_COMMON.split())


def error_lines(output: str) -> list[str]:
    """Output of a line or two is the error, in whatever words."""
    lines = [line[:LONGEST_LINE] for line in without_terminal_codes(output).strip().splitlines()]
    errors = [*filter(_ERROR.search, lines)] or lines[: len(lines) <= 2]
    return [line.strip() for line in errors if not _NOT_THE_CAUSE.search(line)]


def signatures_of(output: str) -> tuple[str, ...]:
    """Empty for an error too generic to be known again."""
    return tuple(dict.fromkeys(filter(None, map(_signature, error_lines(output)))))[
        :MOST_SIGNATURES
    ]


def headline_of(output: str) -> str:
    """The one line that best says what went wrong."""
    lines = error_lines(output)
    closing = output.strip().splitlines()[-1:]
    return next((line for line in lines if _signature(line)), next(iter([*lines, *closing]), ""))


def is_same_failure(new: tuple[str, ...], old: tuple[str, ...]) -> bool:
    """One shared line among several that differ is a symptom of something else."""
    shared = len(set(new) & set(old))
    return shared > 0 and 2 * shared > min(len(new), len(old))


def searchable(text: str) -> str:
    """Typed text in the form of signatures, so that one is found amid other words."""
    lines = without_terminal_codes(text).splitlines()
    return "\n".join(f" {' '.join(words)} " for line in lines for words in _readings(line[:1000]))


def _signature(line: str) -> str:
    named = _EXCEPTION.search(line)
    for words in _readings(line[named.start() :] if named else _PREFIX.sub("", line)):
        if len(words) > 1 and any(map(_is_telling, words)):
            return " ".join(words)
    return ""


def _readings(line: str) -> Iterator[list[str]]:
    """Without paths; then with file names and ports, which may be all that sets an error apart."""
    line = _ADDRESS.sub("", _MODULE.sub("", line)).casefold()
    line = _SERIAL.sub("", _VARYING.sub(" ", line))
    yield _WORD.findall(_PATH.sub(" ", line))
    yield _WORD.findall(_PATH.sub(r" \1 ", _PORT.sub(r" _\1 ", line)))


def _is_telling(word: str) -> bool:
    return word not in _GENERIC and not word.endswith(("error", "exception"))
