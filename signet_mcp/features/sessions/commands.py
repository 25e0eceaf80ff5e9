"""Whether a command line does anything but look, and whether it repeats another."""

import re
from functools import lru_cache

from signet_mcp.features.rules.commands import Command, commands_in

_LOOKING = """
    [ ag awk bat cat cut date df diff done du false fd fi file find for grep if jq less ls lsof nl
    printenv printf ps pwd rg sed signet sleep sort stat test tr tree true type uniq wc which while
"""
_LOOKING_WITH_GIT = "blame branch diff grep log ls-files remote rev-parse show status"
_PROGRAMS, _GIT = frozenset(_LOOKING.split()), frozenset(_LOOKING_WITH_GIT.split())
# A command that succeeds with one of these has avoided its check, and has not passed it.
_EVASIONS = frozenset(
    ["--help", "--version", "--dry-run", "--collect-only", "--no-verify", "--force", "--deselect"]
)
_NEW_PR = ("gh", "pr", "create")
_CHECKPOINT = re.compile(r"\b(?:wip|work in progress)\b|--draft\b", re.IGNORECASE)


@lru_cache(maxsize=256)
def work_in(line: str) -> tuple[Command, ...]:
    """Its commands, but for those that only read, print or move about."""
    return tuple(each for each in commands_in(line) if not _only_looks(each))


def repeats(later: str, earlier: str) -> bool:
    """Whether `later` runs all that `earlier` did. A run of fewer tests does not."""
    wanted, ran = work_in(earlier), work_in(later)
    return bool(wanted) and all(any(_covers(new, old) for new in ran) for old in wanted)


def overlaps(later: str, earlier: str) -> bool:
    """Whether `later` only runs some of the same check, which is no step towards mending it."""
    old = [each.launched() or each for each in work_in(earlier)]
    new = [each.launched() or each for each in work_in(later)]
    return all(any(_is_part(one, other) for other in old) for one in new)


def delivers(line: str) -> bool:
    """Whether it commits work or offers it for review, and does not call it unfinished."""
    starts = {(each.program, *each.subcommands[:2]) for each in work_in(line)}
    is_delivery = any(start[:2] == ("git", "commit") or start == _NEW_PR for start in starts)
    return is_delivery and not is_checkpoint(line)


def is_checkpoint(line: str) -> bool:
    return _CHECKPOINT.search(line) is not None


def is_variation(later: str, earlier: str) -> bool:
    """Whether a repeat differs in a way that could be a remedy, as a quieter run could not."""
    before = set(earlier.split())
    added = [word for word in later.partition("|")[0].split() if word not in before]
    return any(not word.startswith(("-", "2>", ">")) or word.startswith("--") for word in added)


def hides_exit_code(line: str) -> bool:
    return "|" in line and "pipefail" not in line


def _only_looks(command: Command) -> bool:
    if command.program == "git":
        return bool(_GIT.intersection(command.subcommands[:1]))
    if command.program == "sed" and any(flag.startswith("-i") for flag in command.flags):
        return False
    return command.is_incidental or command.program in _PROGRAMS or command.program[0] == "#"


def _is_part(new: Command, old: Command) -> bool:
    is_check = "test" in new.program or set() < set(old.operands) <= set(new.operands)
    return new.program == old.program and is_check and new.program != "git"


def _covers(new: Command, old: Command) -> bool:
    if _EVASIONS.intersection(new.flags).difference(old.flags):
        return False
    new, old = new.launched() or new, old.launched() or old
    if (new.program, new.subcommands[:1]) != (old.program, old.subcommands[:1]):
        return False
    if new.program == "git":  # A commit's message is seldom typed the same twice.
        return True
    is_within = (any(given.startswith(each) for given in old.operands) for each in new.operands)
    return all(is_within) and (bool(new.operands) or not old.subcommands)
