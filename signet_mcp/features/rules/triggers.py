"""The commands and paths that a rule bears on: taken from words, and matched against a call.

A trigger is `run:` and a command's telling words, or `edit:` and a path pattern. Of the words, `*`
is any program that installs, `+word` an argument anywhere, and `!word` marks the remedy.
"""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from signet_mcp.features.rules.commands import Command, commands_in, is_subcommand, plain_word
from signet_mcp.language.english import ROUTINE_WORK, SMALL_TALK, STOP_WORDS
from signet_mcp.language.instructions import normalised
from signet_mcp.language.terms import query_terms

RUN, EDIT = "run:", "edit:"
LONGEST = 200

INSTALLS = frozenset({"add", "install", "i", "get", "require"})
# After one of these comes what it acts on, and not a further subcommand.
ACTS = INSTALLS | {"push", "pull", "test", "build", "commit", "apply", "deploy", "remove", "rm"}
ACTS |= {"uninstall", "delete", "update", "upgrade", "checkout", "merge", "rebase", "publish"}
ACTS |= {"edit", "create", "scale", "restart", "destroy"}
_SYNONYMS = ({"--force", "-f"}, {"--all", "-A"})
_EVERYTHING = {"+.", "-A", "--all"}
_COMMON_FLAGS = {"--verbose", "--version", "--help", "--quiet", "--dry-run", "--debug"}
ORDINARY = STOP_WORDS | {*SMALL_TALK.split(), *ROUTINE_WORK.split(), "ever", "anymore", "directly"}
ORDINARY |= {"touch", "edit", "modify", "put", "call", "using", "hand", "repo", "project", "new"}
_WORD = re.compile(r"(?<![\w.@/*:+-])[\w.@/*:+-]*[\w/*]")
_BANNED = re.compile(
    r"\b(?:never|dont|no|not|stop|avoid|instead of|rather than)\b(.*?)"
    r"(?=[.,;:!?](?:\s|$)|\b(?:use|we|always|instead|because|but|without|unless)\b(?<!t use)"
    r"(?<!r use)|$)"
)
_PATH = re.compile(r"[\w.*-]+/[\w.*/-]*|[\w*-]*(?:\.[a-z][\w-]*)+")
_THAT_PACKAGE = re.compile(
    r"\b(?:that|this) (?:package|lib|library|dep|dependency|crate|gem)\b(?! manager)"
)
_EDITS = re.compile(r"\b(?:touch|edit|modif|chang|patch|writ|put)")


class Mentions:
    """What a user's words name, in whatever form: "pushing" names `push`."""

    def __init__(self, text: str) -> None:
        self.plain = normalised(text)
        self.words = {plain_word(word) for word in _WORD.findall(self.plain)}
        self.words |= {part for word in self.words for part in re.split("[/:]", word)}
        self._stems = set(query_terms(text))
        self.points_at_package = _THAT_PACKAGE.search(self.plain) is not None

    def __contains__(self, word: str) -> bool:
        word = plain_word(word)
        if word in self.words:
            return word not in STOP_WORDS
        if word.startswith("-") and len(bare := word.lstrip("-")) > 3:
            return bare in self.words or bare.replace("-", " ") in self.plain
        if "-" in word.strip("-") and any(len(w) > 7 and word.startswith(w) for w in self.words):
            return True
        if "/" in word:  # A package by the end of its address.
            return "/".join(word.split("/")[-2:]) in self.words
        stems = query_terms(last := re.split("[:.]", word)[-1]) if is_subcommand(word) else []
        return len(last if stems else "") > 3 and self._stems.issuperset(stems)

    def count(self, command: Command) -> int:
        return sum(word in self for word in {command.program, *command.pieces})


def is_ordinary(word: str) -> bool:
    """Whether it is a verb that any task may hold, and so names no tool."""
    return word in ACTS or word in ORDINARY or word in ("fetch", "switch", "stash", "reset")


def banned_in(plain: str) -> list[str]:
    """The words that follow each "never" or "not", to the end of its clause."""
    return _BANNED.findall(plain)


def of_words(text: str) -> list[str]:
    """What a sentence forbids, as far as it is spelt like a command, a package or a path."""
    plain, triggers = normalised(text), list[str]()
    for clause in banned_in(plain):
        spans = re.findall(r"`([^`]+)`", clause)
        words = [word for word in _WORD.findall(clause) if word not in ORDINARY]
        paths = [word for word in words if _PATH.fullmatch(word)] if _EDITS.search(clause) else []
        if paths or spans:
            triggers += map(parse, paths or spans)
        elif "push" in clause.split() or "force-push" in words:
            onto = re.findall(r"\b(?:to|on|into|onto) ([\w/-]+)", clause)[:1]
            forced = ["--force"] * ("force" in clause)
            triggers.append(" ".join([f"{RUN}git push", *forced, *(f"+{each}" for each in onto)]))
        elif re.search(r"\bcommits?\b", clause):
            marks = [f"+{word}" for word in words if "-" in word][:1]
            triggers.append(" ".join([f"{RUN}git commit", *marks]))
        elif words and re.match(r" (?:ever |more )?(?:us(?:e|ing) |run(?:ning)? |\S+$)", clause):
            is_verb = len(words) > 1 and (words[1] in ACTS or words[1].startswith("-"))
            triggers.append(RUN + " ".join(words[: 1 + is_verb]))
            triggers += [f"{RUN}* +{words[0]}"] * (not is_verb)
    return fit(triggers)


def parse(written: str) -> str:
    """A trigger from what a person or an agent wrote: a command, or a path pattern."""
    written = " ".join(written.split())
    if written.startswith((RUN, EDIT)):
        return written
    if _PATH.fullmatch(written) or (" " not in written and "*" in written):
        return EDIT + written.removeprefix("./") + "*" * written.endswith("/")
    commands = commands_in(written.removesuffix("*"))
    return RUN + (" ".join(commands[0].words) if commands else written)


def shown(trigger: str) -> str:
    if trigger.startswith(EDIT):
        return trigger.removeprefix(EDIT)
    text = " ".join(word.lstrip("+") for word in _wanted(trigger)).strip()
    return re.sub(r"^\*", "installing", text)


def needed_words(trigger: str) -> list[str]:
    """Text that every call which matches must hold, for a quick first look."""
    if trigger.startswith(EDIT):
        return [
            part for part in trigger.removeprefix(EDIT).split("/") if not set(part) & set("*?[")
        ]
    program, *rest = _wanted(trigger)
    subcommands = [word for word in rest[:1] if is_subcommand(word) and word not in INSTALLS]
    return [program, *subcommands] if program != "*" else [word.lstrip("+") for word in rest]


def is_named(trigger: str, text: str) -> bool:
    """Whether a text names the action itself, such as "push it to main"."""
    said = Mentions(text)
    if trigger.startswith(EDIT):
        return trigger.removeprefix(EDIT).rstrip("*/").rpartition("/")[2] in said
    program, *rest = shown(trigger).split() or [""]
    # Where the tool is what was corrected, "install it" does not ask for that tool.
    is_tool_implied = program in ("git", "installing") and rest
    return all(word in said for word in (rest if is_tool_implied else [program, *rest[1:]]))


def matches(trigger: str, commands: Sequence[Command], edited: Sequence[str]) -> bool:
    if trigger.startswith(EDIT):
        pattern = trigger.removeprefix(EDIT).replace("**/", "*").casefold()
        paths = [path.casefold() for path in edited]
        return any(fnmatchcase(p, pattern) or fnmatchcase(p, f"*/{pattern}") for p in paths)
    words = trigger.removeprefix(RUN).split()
    remedy = {word[1:].casefold() for word in words if word.startswith("!")}
    wanted = _wanted(trigger)
    return any(
        _runs(each, wanted) and not _is_remedied(command, each, remedy)
        for command in commands
        for each in command.with_launched()
    )


def _is_remedied(whole: Command, launched: Command, remedy: set[str]) -> bool:
    """A launcher's own flags are not those of what it launches."""
    launchers = (each.program for each in whole.with_launched())
    is_shortened = any(_abbreviates(flag, word) for word in remedy for flag in launched.flags)
    return is_shortened or not remedy.isdisjoint({*launchers, *launched.pieces})


def _wanted(trigger: str) -> list[str]:
    """The program, which is empty if there is none, and the words that must follow it."""
    return [word for word in trigger.removeprefix(RUN).split() if not word.startswith("!")] or [""]


def _runs(command: Command, wanted: list[str]) -> bool:
    program, *rest = wanted
    if program == "*":
        if not INSTALLS.intersection(command.subcommands[:2]) or command.program == "git":
            return False
    elif program != command.program:
        return False
    leading = list(takewhile(lambda word: word[0] not in "+-", rest))
    own = command.subcommands if all(map(is_subcommand, leading)) else command.operands
    # In `kubectl -n staging apply`, the first plain word is a flag's value.
    readings = [own, own[1:]] if command.words[1:2] == tuple(command.flags[:1]) else [own]
    if not any(len(o) >= len(leading) and all(map(_is_same, leading, o)) for o in readings):
        return False
    if not rest and command.reads and command.subcommands:
        return False
    return all(_has(command, word) for word in rest[len(leading) :])


def _is_same(wanted: str, given: str) -> bool:
    return plain_word(wanted) == plain_word(given) or {wanted, given} <= INSTALLS - {"get"}


def _has(command: Command, word: str) -> bool:
    if command.subcommands[:1] == ["add"] and word in _EVERYTHING:
        return not _EVERYTHING.isdisjoint(
            [*command.flags, *(f"+{each}" for each in command.operands)]
        )
    if not word.startswith("-"):
        name = plain_word(word.lstrip("+"))
        return any(piece == name or piece.endswith(f":{name}") for piece in command.pieces)
    if spellings := next((each for each in _SYNONYMS if word in each), None):
        return not spellings.isdisjoint(command.flags)
    clusters = [flag for flag in command.flags if re.fullmatch("-[A-Za-z]{1,4}", flag)]
    is_short = re.fullmatch("-[A-Za-z]{1,4}", word)
    if word in command.flags or any(_abbreviates(word, flag) for flag in command.flags):
        return True
    return bool(is_short and set(word) <= set("".join(clusters)))


def _abbreviates(short: str, long: str) -> bool:
    """Programs mostly shorten a flag to its first letter: `-v` for `--volumes`."""
    return len(short) == 2 and long.startswith(f"-{short}") and long not in _COMMON_FLAGS


def fit(triggers: list[str]) -> list[str]:
    named = filter(shown, dict.fromkeys(triggers))
    return [each for each in named if len(each.encode()) <= LONGEST][:10]
