"""A shell command line as the programs that it runs, each with its subcommands and arguments."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from signet_mcp.features.rules.shell import words_by_command

LONGEST_LINE = 1024 * 1024
MOST_LAUNCHERS = 8

_ASSIGNMENT = re.compile(r"(?:\$env:)?\w+=.*", re.DOTALL)
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*(?:[:.][a-z][a-z-]{3,})*|[a-z]+(?:[A-Z][a-z]+)+")
_PIECES = re.compile(r"[\s=,]+|:(?=\s|$)|(?<=\w)@")
# These only start the command that follows them.
_WRAPPERS = frozenset(
    {"sudo", "env", "time", "nohup", "nice", "exec", "command", "timeout", "xargs", "then", "do"}
)
_RUNNERS = frozenset({"npx", "bunx", "uvx"})
_SHELLS = frozenset({"sh", "bash", "zsh"})
# These only move about or print, so no correction is of them unless it names them.
_INCIDENTAL = frozenset({"cd", "pushd", "echo", "export", "source", "set", "tail", "head", "tee"})
_LOOKS = frozenset({"ls", "cat", "wc", "pwd", "which", "list", "show", "view", "status", "log"})
_LOOKS |= {"diff", "info", "help", "version", "--help", "--version"}


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]  # The program, without its folder, then its arguments.

    @property
    def program(self) -> str:
        return self.words[0]

    @property
    def is_incidental(self) -> bool:
        return self.program in _INCIDENTAL or self.program.startswith("$")

    @property
    def reads(self) -> bool:
        """Whether it only looks at something."""
        return self.program in _LOOKS or not _LOOKS.isdisjoint(self.words[1:2])

    @cached_property
    def flags(self) -> list[str]:
        return [word.partition("=")[0] for word in self.words[1:] if word.startswith("-")]

    @cached_property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @cached_property
    def subcommands(self) -> list[str]:
        """The plain words that lead its operands. A flag before them may have had a value."""
        found: list[str] = []
        for before, word in zip(self.words, self.words[1:], strict=False):
            if is_subcommand(word):
                found.append(word)
            elif found or not (word.startswith("-") or before.startswith("-")):
                break
        return found

    @cached_property
    def pieces(self) -> set[str]:
        """Each argument, and each word inside one, as a rule would name it."""
        parts = [*self.words[1:], *(p for word in self.words[1:] for p in _PIECES.split(word))]
        return {piece for part in parts if (piece := plain_word(part))}

    def launched(self) -> "Command | None":
        """What `python -m TOOL`, `npx TOOL` or `bundle exec TOOL` runs in its turn."""
        if self.program in _RUNNERS:
            return _command(list(dropwhile(lambda word: word.startswith("-"), self.words[1:])))
        verbs = ("-m",) if self.program in ("python", "py") else ("exec", "run")
        if len(self.words) < 3 or self.words[1] not in verbs or self.words[2].startswith("-"):
            return None
        return _command(list(self.words[2:]))

    def with_launched(self) -> list["Command"]:
        chain = [self]
        while len(chain) <= MOST_LAUNCHERS and (inner := chain[-1].launched()):
            chain.append(inner)
        return chain


def is_subcommand(word: str) -> bool:
    return _SUBCOMMAND.fullmatch(word) is not None


def plain_word(word: str) -> str:
    return word.casefold().removeprefix("./").strip("\"'").rstrip("/")


def commands_in(line: str) -> list[Command]:
    """Quoted text stays an argument, so a command that is only mentioned is not one."""
    groups = words_by_command(line[:LONGEST_LINE])
    return [inner for words in groups if (each := _command(words)) for inner in _unwrapped(each)]


def _command(words: list[str]) -> Command | None:
    for at, word in enumerate(words):
        is_option = at > 0 and (word.startswith("-") or word[:1].isdigit())
        if word and not (word in _WRAPPERS or is_option or _ASSIGNMENT.fullmatch(word)):
            program = re.sub(r"(?<=[a-z]{3})3(?:\.\d+)?$|\.exe$", "", word.rpartition("/")[2])
            return Command((program.casefold(), *words[at + 1 :])) if program else None
    return None


def _unwrapped(command: Command) -> list[Command]:
    is_script = command.program in _SHELLS and any(flag.endswith("c") for flag in command.flags)
    return commands_in(command.operands[0]) if is_script and command.operands else [command]
