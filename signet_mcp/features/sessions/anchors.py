"""Finding the memories and rules that name code which their repository no longer has.

A name counts only if git shows that the repository once had it, so a plan, or a name from a library
that was never used here, is not marked. The marks are kept in the catalog, and never stored.
"""

import os
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from signet_mcp.core.projects import checkout_at
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import Viewer
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.rules.rulebook import Rulebook
from signet_mcp.features.sessions.repository import Repository
from signet_sync.errors import SyncError

SLICE, MOST_ANCHORS, READ_CHARACTERS = 500, 12, 4000
MOST_HISTORY_SEARCHES = 5  # In a slice: each may read a thousand commits.
RECHECK_SECONDS = 300  # An edit that is not committed moves none of git's files.

_PATH = re.compile(
    r"(?<![\w/.:~@-])(?:\./)?((?:[\w.@-]+/)+[\w.@-]*[\w/]|[\w-]{2,}/(?!\w)|[\w.-]*\w\w\.[a-z]\w{0,5}\b)"
)
_IDENTIFIER = re.compile(
    r"(?<![\w/-])(?:_*[A-Za-z][A-Za-z\d]*(?:_[A-Za-z\d]+)+|[A-Za-z][a-z\d]+(?:[A-Z][a-z\d]+)+"
    r"|[a-z]{4,}(?=\(\))|(?<=`)[A-Za-z]{4,}(?=`))(?![\w/-])",
    re.ASCII,
)
# Such a memory is about the very fact that something is gone, or should stay so.
_OF_ABSENCE = re.compile(
    r"\b(?:removed|deleted|renamed|replaced|dropped|moved|no longer|used to|is gone|instead of"
    r"|(?:never|don.?t|do not|stop) (?:us(?:e|ing)|add|create|import|call))\b",
    re.IGNORECASE,
)


def anchors_in(text: str) -> frozenset[str]:
    """The paths and identifiers that a text relies on."""
    sentences = re.split(r"(?<=[.!?;])\s+|\n", text[:READ_CHARACTERS])
    relied_on = " ".join(each for each in sentences if not _OF_ABSENCE.search(each))
    names = [*_PATH.findall(relied_on), *_IDENTIFIER.findall(_PATH.sub(_member, relied_on))]
    return frozenset(list(dict.fromkeys(names))[:MOST_ANCHORS])


@dataclass
class _Survey:
    """What is known of one checkout."""

    root: Path
    state: object = None
    gone: set[str] = field(default_factory=set)
    once_held: set[str] = field(default_factory=set)
    # For a word that the history did not hold: the commit up to which that is known.
    searched_to: dict[str, str] = field(default_factory=dict)

    def update(self, names: frozenset[str]) -> bool:
        """Returns whether more is waiting."""
        checkout = checkout_at(self.root)
        own = [checkout.git / name for name in ("HEAD", "index", "logs/HEAD")] if checkout else []
        paths = {name for name in names if not name.isidentifier()}
        present = {name for name in paths if os.path.lexists(self.root / name)}
        state = names, present, [*map(_changed_at, own)], time.monotonic() // RECHECK_SECONDS
        if state == self.state:
            return False
        repository, self.state = Repository(self.root), state
        try:
            head = repository.head() if checkout else ""
            gone = self._gone_paths(repository, paths - present) if head else set()
            words, more = (
                self._gone_words(repository, names - paths, head) if head else (set(), False)
            )
        except SyncError:  # With no git to ask, nothing is known to be gone.
            gone, words, more = set(), set(), False
        self.gone, self.state = gone | words, None if more else state
        return more

    def _gone_paths(self, repository: Repository, paths: set[str]) -> set[str]:
        if not paths or not (deleted := repository.deleted_files()):
            return set()
        files = set(repository.files()).difference(
            each for each in deleted if not os.path.lexists(self.root / each)
        )
        had, has = ("".join(f"/{path}/\n" for path in each) for each in (deleted, files))
        wanted = {name: f"/{name.strip('/')}/" for name in paths}
        return {name for name, part in wanted.items() if part in had and part not in has}

    def _gone_words(
        self, repository: Repository, words: frozenset[str], head: str
    ) -> tuple[set[str], bool]:
        present = repository.words_present(words) if words else set()
        self.once_held |= present
        unsure = sorted(w for w in words - self.once_held if self.searched_to.get(w) != head)
        for word in unsure[:MOST_HISTORY_SEARCHES]:
            if repository.once_held(word, self.searched_to.pop(word, "")):
                self.once_held.add(word)
            self.searched_to[word] = head
        return set(words & self.once_held) - present, len(unsure) > MOST_HISTORY_SEARCHES


class AnchorChecker:
    """Only its job's thread uses it, and holds the store's lock only between calls to git."""

    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase) -> None:
        self._store, self._knowledge = runtime.store, knowledge
        self._anchors: dict[int, frozenset[str]] = {}
        self._surveys: dict[Path, _Survey] = {}

    def step(self) -> bool:
        """Returns whether more is waiting."""
        with self._store.lock:
            if self._read_memories():
                return True
            by_project = self._by_project()
            folders = {project: self._folders_of(project) for project in by_project}
        more, missing = False, dict[int, list[str]]()
        for project, anchors in by_project.items():
            names = frozenset[str]().union(*anchors.values())
            surveys = [self._surveys.setdefault(each, _Survey(each)) for each in folders[project]]
            for survey in surveys:
                more |= survey.update(names)
            gone = set.intersection(*(each.gone for each in surveys)) if surveys else set()
            missing |= {row: sorted(own & gone) for row, own in anchors.items() if own & gone}
        with self._store.lock:
            self._store.catalog.missing = missing
        return more

    def _read_memories(self) -> bool:
        catalog = self._store.catalog
        rows = catalog.where("kind", "memory") & catalog.where("state", "active")
        rows &= ~catalog.where("project", None)
        rows[catalog.passages["evidence"][catalog.passages.flag("withheld")]] = False
        wanted = np.flatnonzero(rows).tolist()
        unread = [row for row in wanted if row not in self._anchors]
        for row in self._store.evidence.fetch(unread[:SLICE]):
            self._anchors[row.number] = anchors_in(row.content)
        self._anchors = {row: self._anchors[row] for row in wanted if row in self._anchors}
        return len(unread) > SLICE

    def _by_project(self) -> dict[str, dict[int, frozenset[str]]]:
        anchors = {row: own for row, own in self._anchors.items() if own}
        for agent in self._store.agents.all():
            for rule in Rulebook(self._knowledge, Viewer(agent.name, [], None)).with_status(
                "active"
            ):
                if rule.project and (own := anchors_in(rule.text)):
                    anchors |= {row: anchors.get(row, own) | own for row in rule.rows}
        by_project: defaultdict[str, dict[int, frozenset[str]]] = defaultdict(dict)
        for row, own in anchors.items():
            if project := self._store.catalog.label("project", row):
                by_project[project][row] = own
        return by_project

    def _folders_of(self, project_id: str) -> list[Path]:
        project = self._store.projects.find(project_id)
        aliases = project.aliases if project else []
        folders = (
            Path(each.removeprefix("folder:")) for each in aliases if each.startswith("folder:")
        )
        return [folder for folder in folders if os.path.lexists(folder / ".git")]


def _member(path: re.Match[str]) -> str:
    """`Ledger.settle()` is no file."""
    return path[0] if path.string[path.end() :].startswith("(") else " "


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
