"""Signet as a contender: up to 1,000 saved memories, and the rest imported turns."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evals.speed.contender import Contender
from evals.speed.corpus import Corpus, write_transcripts
from evals.speed.sandbox import resident_mib
from evals.speed.stdio import Client, Reply, ServerFailed
from signet_mcp.embedding.model_files import hub_cache
from signet_mcp.settings import EmbeddingSettings
from signet_mcp.workspace import Workspace
from signet_store.schema import open_database

MEMORIES = 1000
START_TRIES = 6


class Signet(Contender):
    def __init__(
        self, rows: int, work: Path, embedding: EmbeddingSettings, name: str = "signet"
    ) -> None:
        cache = {"HF_HUB_CACHE": str(hub_cache(embedding))}
        super().__init__(name, rows, work, Path(sys.executable).parent, cache)
        self.embedding = embedding
        self.workspace = Workspace(self.sandbox.home / ".agents")

    def prepare(self, corpus: Corpus) -> None:
        """A store that older code filled is migrated first, which in a large one takes long."""
        filled = Workspace(self._filled / ".agents").database
        if filled.exists():
            with tempfile.TemporaryDirectory(dir=self._filled.parent) as backups:
                open_database(filled, Path(backups)).close()
        super().prepare(corpus)

    def fill(self, corpus: Corpus) -> None:
        for key, value in self.embedding.model_dump(exclude_defaults=True).items():
            self.run("config", "set", f"embedding.{key}", value)
        client = self.connect()
        for text in corpus.rows(0, min(self.rows, MEMORIES)):
            self.store(client, text)
        if self.rows > MEMORIES:
            self.finish(self.start_import("history", corpus.rows(MEMORIES, self.rows)))
        self.wait_until_embedded()

    def connect(self) -> Client:
        return self.sandbox.connect("signet", "serve")

    def store(self, client: Client, text: str) -> Reply | None:
        reply = self.checked(client.call("memory_store", {"content": text}))
        return reply if reply.structured["status"] == "stored" else None

    def search(self, client: Client, query: str, mode: str = "default") -> Reply:
        return self.checked(client.call("memory_search", {"query": query, "limit": 10}))

    def count_hits(self, reply: Reply) -> int:
        return len(reply.structured["hits"])

    def warm_up(self, client: Client, corpus: Corpus) -> None:
        """A search that is still waiting for the model would be quick, and prove nothing."""
        for _ in range(START_TRIES):  # On a busy machine, a million rows outlast one deadline.
            with suppress(ServerFailed):
                self.status()
                break
        super().warm_up(client, corpus)
        self.wait_until_embedded()
        if degraded := self.search(client, corpus.questions[-1]).structured["degraded"]:
            raise ServerFailed(f"{self} is degraded: {degraded}")

    def holdings(self) -> dict:
        return {"leader": resident_mib(self.status()["leader"]["pid"])}

    def stop(self) -> None:
        self.run("stop")
        super().stop()

    def start_import(self, name: str, texts: Iterator[str]) -> subprocess.Popen[bytes]:
        path = self.sandbox.home.with_name(f"{self.sandbox.home.name}-{name}.jsonl")
        write_transcripts(path, texts)
        return self.sandbox.spawn("signet", "import", "transcripts", str(path))

    def wait_until_embedded(self) -> None:
        while pending := self.status()["pending"]["embedding"]:
            time.sleep(min(1 + pending / 1000, 20))

    def status(self) -> dict:
        return json.loads(self.run("status", "--json"))

    def run(self, *arguments: str) -> bytes:
        return self.finish(self.sandbox.spawn("signet", *arguments))

    def finish(self, process: subprocess.Popen[bytes]) -> bytes:
        output, _ = process.communicate()
        if process.returncode:
            raise ServerFailed(f"{' '.join(process.args)} failed: see {self.sandbox.log}")
        return output
