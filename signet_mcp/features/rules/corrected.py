"""The triggers of a correction: what was wrong with the command or the edit that it answers."""

import re
from collections.abc import Sequence

from signet_mcp.features.rules.commands import Command, is_subcommand, plain_word
from signet_mcp.features.rules.triggers import ACTS, EDIT, INSTALLS, ORDINARY, RUN, Mentions, fit

# These turn a safeguard off, so they are what is wrong with a command unless more is said.
_OVERRIDES = re.compile(r"--(?:no-\w+|force\S*|hard|all|amend|global|skip\S*|break\S*)")
_SCRIPT = re.compile(r"[\w./-]+\.(?:py|js|ts|rb|sh|php)")
_GENERATED = re.compile(r"generat|\boutput\b")


def of_command(wrong: Command, remedy: Command | None, said: Mentions) -> list[str]:
    """The kind of command that was corrected: as wide as the correction, and no wider."""
    if (inner := wrong.launched()) and wrong.program not in said and inner.program in said:
        if remedy and remedy.program == wrong.program:
            remedy = remedy.launched() or remedy
        wrong = inner
    return _Fault(wrong, remedy, said).triggers()


class _Fault:
    """What a corrected command had, that its remedy has not or that the user spoke of."""

    def __init__(self, wrong: Command, remedy: Command | None, said: Mentions) -> None:
        self._wrong, self._remedy, self._said = wrong, remedy, said
        self._kind = kind = _kind_of(wrong)
        self._is_kind_named = any(word in said for word in kind)
        self._kept = {*remedy.pieces, *remedy.flags} if remedy else set()
        pieces = sorted(wrong.pieces - self._kept - {word.casefold() for word in kind})
        named = [p for p in pieces if p in said and not p.startswith("-") and p not in ORDINARY]
        if said.points_at_package and not named and INSTALLS.intersection(kind):
            named = [plain_word(word) for word in wrong.operands if word not in kind][:1]
        self._named = [f"+{piece}" for piece in named]
        self._dropped = [flag for flag in wrong.flags if flag not in self._kept]
        self._flags = [f for f in self._dropped if f in said or _OVERRIDES.fullmatch(f)]

    def triggers(self) -> list[str]:
        wrong, remedy, said = self._wrong, self._remedy, self._said
        if remedy is None:
            unsaid = self._dropped * (not (self._is_kind_named or self._named))
            kind, words = self._kind, [*(self._flags or unsaid)[:1], *self._named[:1]]
        elif remedy.program != wrong.program:
            kind, words = self._beside_another_program(remedy)
        else:
            kind, words = self._beside_the_same_program(remedy)
        is_tool_named = remedy and remedy.program in (wrong.program, *said.words)
        if len(kind) == 1 and not (self._is_kind_named or is_tool_named):
            words = [f"+{plain_word(word)}" for word in wrong.operands[:1]] or words
        script = self._script() * (len(kind) == 1)
        words = [*kind, *script, *words, *["+."] * self._is_the_whole_folder(kind)]
        packages = self._named[:2] * bool(INSTALLS.intersection(kind))
        return fit([RUN + " ".join(dict.fromkeys(words)), *(f"{RUN}* {p}" for p in packages)])

    def _beside_another_program(self, remedy: Command) -> tuple[list[str], list[str]]:
        wrong, said, kind = self._wrong, self._said, self._kind
        if len(kind) == 1 and not self._is_kind_named:
            return kind, self._named_operand()
        if len(kind) > 2 and kind[1] in said and kind[2] not in said:
            kind = kind[:2]
        elif wrong.words[1:] and " ".join(remedy.words).endswith(" ".join(wrong.words[1:])):
            # The same work through a wrapper, so the tool itself was wrong, whatever it does.
            is_wrapped = wrong.program in remedy.words or remedy.program.startswith(wrong.program)
            kind = kind[:1] if is_wrapped else kind
        is_about_tool = wrong.program in said or remedy.program in said
        wrapper = [f"!{remedy.program}"] * (wrong.program in remedy.words)
        return kind, [*self._named[:1] * (not is_about_tool), *wrapper]

    def _beside_the_same_program(self, remedy: Command) -> tuple[list[str], list[str]]:
        wrong, kind, spoken = self._wrong, self._kind, self._flags[:1] or self._named[:1]
        if remedy.subcommands and set(remedy.subcommands) < set(wrong.subcommands):
            # Tasks in a row, as in `gradle clean build`, of which one was too many.
            extra = next(word for word in wrong.subcommands if word not in remedy.subcommands)
            kind = kind[:1] if extra == wrong.subcommands[0] else kind
            return kind, [f"+{extra}"] * (extra not in kind)
        if _kind_of(remedy) != kind:
            is_unnamed = all(word not in self._said for word in kind[1:])
            return kind, spoken or self._named_operand() * is_unnamed
        settings = [word.partition("=")[0] for word in remedy.operands if "=" in word]
        options = (*remedy.flags, *remedy.subcommands, *settings)
        added = [f"!{w}" for w in options if w not in wrong.words and w not in wrong.flags]
        lost = [f"+{piece}" for piece in sorted(wrong.pieces - self._kept)]
        return kind, (spoken or self._dropped or added or lost)[:1]

    def _named_operand(self) -> list[str]:
        return [f"+{plain_word(word)}" for word in self._wrong.operands if word in self._said][:1]

    def _script(self) -> list[str]:
        """What an interpreter runs, and that script's own subcommand."""
        words = self._wrong.words[1:3]
        if not (words and _SCRIPT.fullmatch(words[0])):
            return []
        own = [word for word in words[1:] if is_subcommand(word) and word in self._said]
        return [f"+{plain_word(word)}" for word in (words[0], *own)]

    def _is_the_whole_folder(self, kind: list[str]) -> bool:
        """Whether `.` was the fault, where only some files were wanted."""
        is_replaced = self._remedy and self._remedy.program != self._wrong.program
        is_banned = len(kind) == 1 and self._is_kind_named
        is_explained = self._flags or self._named or is_replaced or is_banned
        return "." in self._wrong.operands and "." not in self._kept and not is_explained


def of_edit(wrong: str, remedies: Sequence[str], said: Mentions) -> list[str]:
    """The folder, if the user named it and went on to work elsewhere; otherwise the file."""
    *folders, name = wrong.split("/")
    named = [at + 1 for at, part in enumerate(folders) if part in said]
    named = named or [at + 1 for at, part in enumerate(folders) if _is_partly_said(part, said)]
    deepest = max(named, default=0)
    folder = "/".join(folders[:deepest]) + "/"
    is_about_file = name in said or name.partition(".")[0] in said
    is_about_file |= any("_" in word and word in name for word in said.words)
    if deepest and not is_about_file and not any(path.startswith(folder) for path in remedies):
        return fit([f"{EDIT}{folder}*"])
    _, *marks, extension = [*name.split("."), ""][: max(name.count(".") + 1, 2)]
    # `*.pb.go`, where the user spoke of such files.
    kinds = [f"{EDIT}*.{mark}.{extension}" for mark in marks[-1:] if mark in said]
    if marks and not kinds and _GENERATED.search(said.plain):
        kinds = [EDIT + "/".join([*folders, f"*.{marks[-1]}.{extension}"])]
    # "Changelogs" are those of every folder.
    kinds += [EDIT + name] * (f"{name.partition('.')[0].casefold()}s" in said.words)
    return fit([EDIT + wrong, *kinds])


def _is_partly_said(folder: str, said: Mentions) -> bool:
    return any(part in said for part in re.split("[_.]", folder) if part)


def _kind_of(command: Command) -> list[str]:
    """Its program, and its subcommands as far as the one that says what is done."""
    *outer, last = command.with_launched()
    command = next((each for each in outer if each.words[1] != "-m"), last)
    kind, words = [command.program], command.subcommands if _has_subcommands(command) else []
    # In `kubectl -n shop get`, the first plain word is the flag's value.
    if len(words) > 1 and re.fullmatch("-[a-zA-Z]", command.words[1]):
        words = words[1:]
    for word in words[:2]:
        kind.append(word)
        if word in ACTS or not word.isalpha():
            break
    return kind


def _has_subcommands(command: Command) -> bool:
    """In `rm -rf build`, the word is a file's name."""
    first = command.words[1:2]
    return bool(first) and (is_subcommand(first[0]) or command.subcommands[:1] != command.operands)
