"""A memory server under test, holding a given number of rows."""

import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from evals.speed.corpus import Corpus
from evals.speed.sandbox import Sandbox
from evals.speed.stdio import Client, Reply, ServerFailed


class Contender(ABC):
    modes: tuple[str, ...] = ("default",)

    def __init__(self, name: str, rows: int, work: Path, programs: Path, env: dict[str, str]):
        self.name, self.rows = name, rows
        self.sandbox = Sandbox(work / "live" / f"{name}-{rows}", programs, env)
        self._filled = work / "filled" / f"{name}-{rows}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        shutil.rmtree(self.sandbox.home)

    def __str__(self) -> str:
        return f"{self.name} at {self.rows:,}"

    def prepare(self, corpus: Corpus) -> None:
        """Fill the store, or restore the copy that an earlier run made when it had."""
        home = self.sandbox.home
        if self._filled.exists():
            shutil.rmtree(home)
            shutil.copytree(self._filled, home, symlinks=True)
            return
        self.fill(corpus)
        self.sandbox.settle(3)
        self.stop()
        draft = self._filled.with_name(f"{self._filled.name}.part")
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(home, draft, symlinks=True)
        draft.rename(self._filled)

    def fill(self, corpus: Corpus) -> None:
        client = self.connect()
        for text in corpus.rows(0, self.rows):
            self.store(client, text)

    def holdings(self) -> dict:
        """Figures of its own, taken once it has answered the timed calls."""
        return {}

    def stop(self) -> None:
        self.sandbox.end_processes()

    def warm_up(self, client: Client, corpus: Corpus) -> None:
        self.search(client, corpus.questions[-1])
        self.sandbox.settle()

    def checked(self, reply: Reply) -> Reply:
        if reply.is_error:
            raise ServerFailed(f"{self} failed: {reply.text[:300]}")
        return reply

    @abstractmethod
    def connect(self) -> Client:
        """Launch a server as a harness would."""

    @abstractmethod
    def store(self, client: Client, text: str) -> Reply | None:
        """Return None if the server declined to keep the text."""

    @abstractmethod
    def search(self, client: Client, query: str, mode: str = "default") -> Reply:
        """Ask for ten results."""

    @abstractmethod
    def count_hits(self, reply: Reply) -> int: ...
