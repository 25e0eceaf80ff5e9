"""Makes a conversation's turns and results by the same rules for every harness."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any, NamedTuple

from signet_sync.tool_calls import (
    Call,
    Ending,
    describe,
    is_question,
    without_terminal_codes,
)
from signet_sync.transcripts.records import string
from signet_sync.transcripts.text import is_own_call, tool_line
from signet_sync.transcripts.turns import Boilerplate, Item, Result, Role, Thread, Turn, digest
from signet_sync.typed_text import split_prompt, typed_part, without_injections

Answers = list[tuple[str, str]]
"""Each question of the agent's, with the person's answer."""

_MOST_OPEN_CALLS = 100
_GIT_WRITE = re.compile(r"\bgit\b[^\n;|&]{0,300}\b(?:commit|cherry-pick|revert|checkout|switch)\b")
_COMMITTED = re.compile(r"^\[(\S+|detached HEAD)(?: \([\w -]+\))? ([0-9a-f]{7,64})\] ", re.M)
_SWITCHED = re.compile(r"^Switched to (?:a new )?branch '([^'\s]{1,200})'", re.M)
_TASK_CREATED = re.compile(r"Task #(\w{1,20}) created")
_ANSWERED = re.compile(r"(?:User has answered|Your questions have been|The user answered)[^\"]*\"")


class Earlier(NamedTuple):
    """How Signet's first release read a prompt. The key that it stored follows from the text."""

    text: str
    typed: bool = True


@dataclass(slots=True)
class Session:
    """What a reader knows about the conversation it is in."""

    harness: str
    key: str = ""
    cwd: str = ""
    thread: str = ""
    delegated: bool = False
    """The user role is played by another model."""
    project: str = ""
    folder: str = ""
    branch: str = ""
    open_calls: dict[str, list[str]] = field(default_factory=dict)
    """For each call that awaits its result: its turn's key, and what to look for in that result."""
    last_feedback: list[str] = field(default_factory=list)
    """A digest and a key. Calls that were refused together each repeat the person's words."""
    _message_id: str = ""
    _message_calls: dict[str, str] = field(default_factory=dict)

    def saved(self) -> dict[str, Any]:
        """The arguments that make this session again, for a cursor."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        return values | {"open_calls": dict(self.open_calls)}

    def replied(self, text: str, own_id: str, time: datetime | None) -> list[Item]:
        return [*self._turns("assistant", text, own_id, time)]

    def prompted(
        self,
        text: str,
        own_id: str,
        time: datetime | None,
        *,
        typed: bool = True,
        earlier: Earlier | None = None,
    ) -> list[Item]:
        """Return the turns for a message under the user's role: others' words, then the person's.

        `typed` is False if the transcript itself says that the person did not write it.
        """
        typed = typed and not self.delegated
        earlier = earlier or Earlier(text, typed)
        before = self._turns("user", earlier.text, own_id, time, typed=earlier.typed)
        if not (typed or earlier.typed):
            return [*before]
        own, others = split_prompt(text)
        if not typed:
            own, others = "", "\n\n".join(filter(None, [others, own]))
        if not before:
            turns = self._turns("user", others, own_id, time)
            return [*turns, *self._turns("user", own, own_id, time, typed=True)]
        [old] = before
        if old.typed and own == old.text:
            return [old]
        revised = [
            replace(old, key=digest(old.key, mine), text=words, typed=mine, replaces=(old.key,))
            for words, mine in ((others, False), (own, True))
            if words
        ]
        demoted = replace(old, key=digest(old.key, False), typed=False, replaces=(old.key,))
        return [*revised] or [Boilerplate(demoted)]

    def called(
        self, tool: str, arguments: object, call_id: str, own_id: str, time: datetime | None
    ) -> list[Item]:
        turns = self._turns("tool", tool_line(tool, arguments), own_id, time)
        if not turns:
            return []
        key, call = self._distinct(turns[0].key, call_id, own_id), describe(tool, arguments)
        if is_own_call(tool, call.command):
            call, sought = Call(call.kind), "other"
        elif _GIT_WRITE.search(call.command):
            sought = "git"
        else:
            sought = "answers" if is_question(tool) else call.kind
        self.open_calls[call_id] = [key, sought]
        self.last_feedback = []
        if len(self.open_calls) > _MOST_OPEN_CALLS:
            del self.open_calls[next(iter(self.open_calls))]
        return [replace(turns[0], key=key, call=call)]

    def ended(
        self,
        call_id: str,
        ending: Ending,
        own_id: str,
        time: datetime | None,
        answers: Answers | None = None,
    ) -> list[Item]:
        """Return a call's result, after any turns that it holds: a failure, feedback or answers."""
        key, sought = self.open_calls.pop(call_id, ("", ""))
        result, turns = Result(self._place(), key, ending.outcome, ending.exit_code), list[Turn]()
        output = ending.output
        has_failed = sought in ("command", "git") and ending.outcome == "failed"
        if feedback := typed_part(ending.feedback):
            if self.last_feedback[:1] != [digest(feedback)]:
                turns = self._turns("user", feedback, own_id, time, typed=True)
                self.last_feedback = [digest(feedback), turns[0].key]
            result = replace(result, feedback=self.last_feedback[1])
        elif sought == "answers" and ending.outcome in ("ok", "unknown"):
            turns = self._answered(
                _answers_in(output) if answers is None else answers, own_id, time
            )
        elif sought == "todo" and (created := _TASK_CREATED.match(output)):
            result = replace(result, todo_id=created[1])
        elif has_failed and (failure := without_injections(without_terminal_codes(output))):
            turns = [self._turn(digest(key, "failure"), "tool", failure, own_id, time, False)]
            result = replace(result, failure=turns[0].key)
        if sought == "git":
            result = replace(result, commit=self._follow_git(without_terminal_codes(output)))
        return [*(replace(turn, result_of=key) for turn in turns), *([result] if key else [])]

    def awaits_command(self, call_id: str) -> bool:
        return self.open_calls.get(call_id, ("", ""))[1] in ("command", "git")

    def interrupted(self) -> list[Item]:
        """The person stopped the agent, so calls that have no result yet will get none."""
        calls, self.open_calls = self.open_calls.values(), {}
        return [Result(self._place(), key, "interrupted") for key, _ in calls]

    def turn_key(self, role: Role, text: str, own_id: str, time: datetime | None) -> str:
        # A fork copies messages into a new session with their ids and times: they are not new.
        return digest(self.harness, own_id if own_id and time else self.key + own_id, time, text)

    def _turns(
        self, role: Role, text: str, own_id: str, time: datetime | None, *, typed: bool = False
    ) -> list[Turn]:
        """Return the turn for a text, or nothing if only injected text or space is left."""
        if not (text := without_injections(text)):
            return []
        return [
            self._turn(self.turn_key(role, text, own_id, time), role, text, own_id, time, typed)
        ]

    def _turn(
        self, key: str, role: Role, text: str, own_id: str, time: datetime | None, typed: bool
    ) -> Turn:
        place = (self.harness, self.key, self.thread, own_id or key[:12])
        where = (self.cwd, self.project, self.folder, self.branch)
        return Turn(key, *place, role, text, typed, time, "", *where)

    def _place(self) -> Thread:
        return Thread(self.harness, self.key, self.thread, self.cwd, self.project)

    def _distinct(self, key: str, call_id: str, own_id: str) -> str:
        """Two calls in one message can shorten to the same line, as two edits of a file do."""
        if own_id != self._message_id:
            self._message_id, self._message_calls = own_id, {}
        is_first = not own_id or self._message_calls.setdefault(key, call_id) == call_id
        return key if is_first else digest(key, call_id)

    def _answered(self, answers: Answers, own_id: str, time: datetime | None) -> list[Turn]:
        """The question is a turn of its own, since its words are not the person's."""
        turns = []
        for number, (question, answer) in enumerate(answers):
            if said := self._turns("user", string(answer), own_id, time, typed=True):
                pair = [*self._turns("assistant", string(question), own_id, time), *said]
                turns += [replace(turn, key=digest(turn.key, number)) for turn in pair]
        return turns

    def _follow_git(self, output: str) -> str:
        """Note the branch that git named, and return the hash of the commit that it made."""
        commits = _COMMITTED.findall(output)
        branches = [*_SWITCHED.findall(output), *(name for name, _ in commits if " " not in name)]
        self.branch = branches[-1] if branches else self.branch
        return str(commits[-1][1]) if commits else ""


def joined(answer: object) -> str:
    """An answer as text: a question that allows several choices has a list."""
    parts: Iterable[object] = answer if isinstance(answer, list) else [answer]
    return ", ".join(filter(None, map(string, parts)))


def _answers_in(output: str) -> Answers:
    """Read `User has answered your questions: "Q"="A", "Q"="A". …`, whose quotes are unescaped."""
    if not (lead := _ANSWERED.match(output)):
        return []
    question, *pieces = output[lead.end() :].split('"="')
    answers = []
    for number, piece in enumerate(pieces, 1):
        answer, _, following = piece.rpartition('"' if number == len(pieces) else '", "')
        answers.append((question, answer))
        question = following
    return answers
