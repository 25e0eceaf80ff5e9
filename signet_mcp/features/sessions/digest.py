"""A session's digest, derived from its visible rows whenever it is asked for.

Nothing here is stored, so whatever is forgotten, erased or withheld is gone from it too.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from signet_mcp.core.visibility import Viewer, deliverable_text, visible_rows
from signet_mcp.features.capture.actions import Action, actions_of, in_order
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.outdated import wholly_outdated
from signet_mcp.features.rules.rulebook import Rulebook
from signet_mcp.features.sessions.commands import delivers, is_checkpoint, repeats, work_in
from signet_mcp.features.sessions.signatures import headline_of
from signet_mcp.language import reports, tasks
from signet_mcp.language.reversals import reverses
from signet_mcp.text import one_line
from signet_store.catalog import Mask
from signet_store.lookups import Lookups
from signet_store.records import Evidence
from signet_store.store import Store

# How much of a long session is read: its first and last prompts, and its last rows of each kind.
FIRST_PROMPTS, LAST_PROMPTS, LAST_ROWS, LAST_CHANGES = 20, 100, 80, 300
GOAL_LENGTH, RESULT_LENGTH, COMMAND_LENGTH, ERROR_LENGTH = 240, 420, 80, 160
MOST_ADDITIONS, SHORTEST_FINDING = 20, 30
HAS_RUN = ("ok", "unknown")

# "open" has signs of work left, and "unclear" has signs of neither. "talk" changed nothing.
Status = Literal["open", "unclear", "finished", "talk"]


class Quote(NamedTuple):
    row: Evidence
    text: str


class Step(NamedTuple):
    row: Evidence
    action: Action


@dataclass(frozen=True)
class Sessions:
    """The sessions that one viewer may read. Valid while the store's lock is held."""

    store: Store
    turns: Mask
    outdated: Mask
    retracted: Collection[str]  # The words of rules that were taken back.

    @classmethod
    def seen_by(
        cls,
        store: Store,
        knowledge: KnowledgeBase,
        viewer: Viewer,
        rulebook: Rulebook | None = None,
    ) -> "Sessions":
        catalog, rules = store.catalog, rulebook or Rulebook(knowledge, viewer)
        turns = visible_rows(catalog, viewer) & catalog.where("kind", "turn")
        retracted = [rule.quote for rule in rules.with_status("retired")]
        return cls(store, turns, wholly_outdated(knowledge.graph(), catalog), retracted)

    def threads(self, among: Mask) -> list[list[str]]:
        """For each session with a row `among` these, its threads. The latest comes first."""
        catalog = self.store.catalog
        codes = catalog.rows["session"][catalog.newest_first(among & self.turns)]
        names = catalog.labels["session"].names
        firsts = np.sort(np.unique(codes, return_index=True)[1])
        latest = dict.fromkeys(_conversation(names[code]) for code in codes[firsts].tolist())
        return [self._threads[each] for each in latest if each]

    def latest(self, among: Mask) -> Iterator["Digest"]:
        return map(self.digest, self.threads(among))

    def digest(self, threads: Sequence[str]) -> "Digest":
        rows = self.turns & self.store.catalog.where("session", *threads)
        return Digest(self, threads, self.store.catalog.newest_first(rows)[::-1])

    def around(self, row: int) -> "Digest":
        return self.digest(self._threads[_conversation(self.store.catalog.label("session", row))])

    def mask_of(self, numbers: Iterable[int]) -> Mask:
        rows = np.zeros(len(self.turns), np.bool_)
        rows[list(numbers)] = True
        return rows & self.turns

    def text(self, row: Evidence) -> str:
        return deliverable_text(self.store, row)

    def task(self, row: Evidence) -> str:
        if self.outdated[row.number]:
            return ""
        return one_line(tasks.task_in(self.text(row), self.retracted), GOAL_LENGTH)

    def constraints(self, row: Evidence) -> str:
        text = "" if self.outdated[row.number] else tasks.constraints_in(self.text(row))
        return one_line(self.unretracted(text), GOAL_LENGTH)

    def unretracted(self, text: str) -> str:
        for words in self.retracted:
            text = text.replace(words, "")
        return text

    def steps(self, rows: Sequence[Evidence]) -> list[Step]:
        actions = actions_of(self.store, rows)
        return [Step(row, actions[row.id]) for row in rows if row.id in actions]

    def error(self, action: Action) -> str:
        excerpt = action.failure and self.store.evidence.find(action.failure)
        return self.text(excerpt) if excerpt else ""

    @cached_property
    def _threads(self) -> dict[str, list[str]]:
        """A subagent's thread belongs to the session that started it."""
        grouped: dict[str, list[str]] = {}
        for name in filter(None, self.store.catalog.labels["session"].names):
            grouped.setdefault(_conversation(name), []).append(name)
        return grouped


@dataclass
class Digest:
    """Each part is read only when it is wanted."""

    sessions: Sessions
    threads: Sequence[str]
    numbers: NDArray[np.intp]  # In the order in which they happened.

    @property
    def started(self) -> datetime:
        return datetime.fromtimestamp(self._column("occurred_at")[0], UTC)

    @property
    def ended(self) -> datetime:
        return datetime.fromtimestamp(self._column("occurred_at")[-1], UTC)

    @cached_property
    def main_thread(self) -> NDArray[np.intp]:
        """The rows of the thread that the user typed in."""
        codes = self._column("session")
        return self.numbers[
            np.isin(codes, codes[self._is_typed] if self._is_typed.any() else codes)
        ]

    @cached_property
    def prompts(self) -> list[Evidence]:
        typed = self.numbers[self._is_typed].tolist()
        return self._fetch(dict.fromkeys([*typed[:FIRST_PROMPTS], *typed[-LAST_PROMPTS:]]))

    @cached_property
    def tail(self) -> list[Evidence]:
        return self._fetch(self.main_thread[-LAST_ROWS:])

    @cached_property
    def goal(self) -> Quote | None:
        """The first task. A session may open with a greeting or a question about something else."""
        asked = list(islice(self._asked(self.prompts[:FIRST_PROMPTS]), 2))
        is_put_off = len(asked) > 1 and tasks.is_question(asked[0].text)
        return asked[1] if is_put_off and tasks.is_task(asked[1].text) else next(iter(asked), None)

    @property
    def title(self) -> str:
        """The goal, or for a session with none, how it opened."""
        opening = (self.sessions.text(row) for row in self.prompts[:1])
        return self.goal.text if self.goal else one_line(next(opening, ""), GOAL_LENGTH)

    @cached_property
    def additions(self) -> list[Quote]:
        """The constraints in later prompts, in order, but for those that were taken back."""
        later = [row for row in self.prompts if not self.goal or row is not self.goal.row]
        said = [Quote(row, text) for row in later if (text := self.sessions.constraints(row))]
        said = list({each.text: each for each in said}.values())[-MOST_ADDITIONS:]
        return [
            older
            for at, older in enumerate(said)
            if not any(reverses(newer.text, older.text) for newer in said[at + 1 :])
        ]

    @cached_property
    def last_request(self) -> Quote | None:
        """The latest task after the goal."""
        later = [row for row in self.prompts if self.goal and _is_after(row, self.goal.row)]
        return next((each for each in self._asked(later[::-1]) if tasks.is_task(each.text)), None)

    @cached_property
    def result(self) -> Quote | None:
        """The last reply that closes a stretch of work, or a finding from work that went on."""
        closing = self._closing
        if closing and not self._is_cut_off:
            return closing
        replies = [row for row in reversed(self.tail) if row.role == "assistant"]
        later = (row for row in replies if not closing or _is_after(row, closing.row))
        findings = (Quote(row, self._gist(row)) for row in later)
        return next((each for each in findings if len(each.text) >= SHORTEST_FINDING), closing)

    @cached_property
    def files(self) -> list[str]:
        """The latest first."""
        edits = [step.action for step in reversed(self._changes) if step.action.kind == "edit"]
        return list(dict.fromkeys(path for action in edits for path in action.paths))

    @property
    def last_edit(self) -> Evidence | None:
        return next((row for row, action in self._changes[::-1] if action.kind == "edit"), None)

    @cached_property
    def commits(self) -> list[str]:
        return [step.action.commit for step in self._changes if step.action.commit]

    @cached_property
    def todos(self) -> Step | None:
        """The last call that changed the list, if it left anything open."""
        own = set(self.main_thread.tolist())
        lists = [s for s in self._changes if s.action.kind == "todo" and s.row.number in own]
        return lists[-1] if lists and open_todos(lists[-1].action) else None

    @cached_property
    def failure(self) -> Step | None:
        """The last command that failed, unless it passed later or the work went on to an end."""
        steps = self._last_steps
        for at, (row, action) in reversed(list(enumerate(steps))):
            if _commits(action) and action.outcome in HAS_RUN and not self._says_unfinished:
                return None
            if action.outcome != "failed" or not work_in(action.command):
                continue
            later = [each.action for each in steps[at + 1 :] if each.action.outcome in HAS_RUN]
            if any(repeats(each.command, action.command) for each in later):
                continue
            is_past = bool(later) and self._says_finished and _is_after(self._reported, row)
            return None if is_past else Step(row, action)
        return None

    @cached_property
    def status(self) -> Status:
        is_work = bool(self._changes) or bool(self.goal and tasks.is_task(self.goal.text))
        if self._commit and self._says_finished and not self._is_cut_off:
            # A list is often not ticked off at the end.
            return "open" if self.failure else "finished"
        if self.todos or (self.failure and (is_work or not self._is_question)):
            return "open"
        if self._says_unfinished and (is_work or not self._is_question):
            return "open"
        if not is_work:
            return "talk"
        if self._is_cut_off:
            return "open" if self._changes else "unclear"
        return "finished" if self._commit or self._says_finished else "unclear"

    @cached_property
    def subject(self) -> set[str]:
        said = [each.text for each in (self.goal, self.last_request) if each]
        return tasks.subject_terms(" ".join(said))

    def continues(self, subject: set[str], files: Collection[str]) -> bool:
        """Whether this session worked on that. One with no goal was told just to go on."""
        shared = len(self.subject & subject)
        is_alike = shared >= 2 or 3 * shared >= min(len(self.subject), len(subject)) > 0
        return not self.goal or is_alike or not set(files).isdisjoint(self.files)

    def _asked(self, rows: Iterable[Evidence]) -> Iterator[Quote]:
        return (Quote(row, task) for row in rows if (task := self.sessions.task(row)))

    def _gist(self, row: Evidence) -> str:
        if self.sessions.outdated[row.number]:
            return ""
        return reports.gist_of(self.sessions.text(row), RESULT_LENGTH)

    def _closing_replies(self) -> Iterator[Evidence]:
        """Latest first: the replies that end a turn, but for those that only answer thanks."""
        prompt, has_acted, closing = None, False, []
        for row, after in zip(self.tail, [*self.tail[1:], None], strict=True):
            if row.origin == "user":
                prompt, has_acted = row, False
            has_acted |= row.role == "tool"
            if row.role == "assistant" and (after is None or after.origin == "user"):
                closing.append((row, None if has_acted else prompt))
        for row, prompt in reversed(closing):
            if prompt is None or self._wants_answer(prompt, row):
                yield row

    def _wants_answer(self, prompt: Evidence, reply: Evidence) -> bool:
        """A question in passing, once work has been done, does not bring that work's result."""
        if self.sessions.outdated[prompt.number]:
            return False
        task, said = self.sessions.task(prompt), self.sessions.text(reply)
        is_report = reports.says_unfinished(said) or reports.says_finished(said)
        if task and (tasks.is_task(task) or not self._changes):
            return True
        return is_report and not tasks.constraints_in(self.sessions.text(prompt))

    @property
    def _reported(self) -> Evidence:
        return self.result.row if self.result else self.tail[0]

    @cached_property
    def _says_unfinished(self) -> bool:
        return bool(self.result) and reports.says_unfinished(self.sessions.text(self._reported))

    @cached_property
    def _says_finished(self) -> bool:
        return bool(self.result) and reports.says_finished(self.sessions.text(self._reported))

    @property
    def _is_question(self) -> bool:
        return bool(self.goal and tasks.is_question(self.goal.text))

    @cached_property
    def _commit(self) -> Evidence | None:
        """The call that committed the work, unless a file was changed after it."""
        ran = [
            step for step in (*self._changes, *self._last_steps) if step.action.outcome in HAS_RUN
        ]
        made = in_order(row for row, action in ran if _commits(action))
        return (
            made[-1]
            if made and not (self.last_edit and _is_after(self.last_edit, made[-1]))
            else None
        )

    @cached_property
    def _is_cut_off(self) -> bool:
        """Whether it ended on a task or an edit that no reply or commit has answered."""
        begun = [each.row for each in (self.last_request, self.goal) if each]
        answers = [*filter(None, [self._commit, self._closing and self._closing.row])]
        return any(
            all(_is_after(row, answer) for answer in answers)
            for row in filter(None, [*begun, self.last_edit])
        )

    @cached_property
    def _closing(self) -> Quote | None:
        gists = (Quote(row, self._gist(row)) for row in self._closing_replies())
        return next((each for each in gists if each.text), None)

    @cached_property
    def _last_steps(self) -> list[Step]:
        return self.sessions.steps(self.tail)

    @cached_property
    def _changes(self) -> list[Step]:
        numbers = Lookups(self.sessions.store.database).lasting_calls(self.numbers.tolist())
        steps = self.sessions.steps(in_order(self._fetch(numbers[-LAST_CHANGES:])))
        return [step for step in steps if step.action.outcome in HAS_RUN]

    @cached_property
    def _is_typed(self) -> Mask:
        typed: Mask = self._column("origin") == self.sessions.store.catalog.labels["origin"].code(
            "user"
        )
        return typed

    def _column(self, name: str) -> NDArray[np.float64]:
        return self.sessions.store.catalog.rows[name][self.numbers]

    def _fetch(self, numbers: Iterable[int]) -> list[Evidence]:
        return self.sessions.store.evidence.fetch(numbers)


def open_todos(action: Action) -> list[str]:
    return [todo.text for todo in action.todos if not todo.done]


def failure_text(sessions: Sessions, action: Action) -> str:
    error = one_line(headline_of(sessions.error(action)), ERROR_LENGTH)
    return f"`{one_line(action.command, COMMAND_LENGTH)}`" + f": {error}" * bool(error)


def shown_path(path: str) -> str:
    """A path outside the repository is known well enough by its end."""
    parts = path.split("/")
    is_absolute = not parts[0] or parts[0].endswith(":")
    return "/".join(["…", *parts[-3:]]) if is_absolute and len(parts) > 4 else path


def _commits(action: Action) -> bool:
    return delivers(action.command) or bool(action.commit and not is_checkpoint(action.command))


def _is_after(row: Evidence, other: Evidence) -> bool:
    return (row.occurred_at, row.number) > (other.occurred_at, other.number)


def _conversation(session: str | None) -> str:
    return (session or "").partition("/")[0]
