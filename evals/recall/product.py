"""Signet in a throw-away home, driven as a user and a harness drive it."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import tomlkit

from evals.speed.stdio import Client, ServerFailed

Json = dict[str, Any]

SIGNET = str(Path(sys.executable).with_name("signet"))
PASSING = {"model_loading", "vectors_pending"}
EMBEDDING_DEADLINE_SECONDS = 3600


class Product:
    def __init__(self, home: Path, embedding: Json) -> None:
        self._home, self._embedding = home, embedding
        self._project, self._workspace = home / "project", home / "workspace"
        self._project.mkdir()
        self._workspace.mkdir(mode=0o700)
        self._environment = {
            "HOME": str(home),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "SIGNET_WORKSPACE": str(self._workspace),
        }
        self._saved: dict[str, str] = {}
        self.set_weights({})

    def set_weights(self, weights: dict[str, float]) -> None:
        # A background pass at some moment of a run would make the run unrepeatable.
        settings = {"embedding": self._embedding, "dreaming": {"background": False}}
        draft = self._home / "signet.toml"
        draft.write_text(tomlkit.dumps(settings | {"ranking": weights}))
        draft.replace(self._workspace / "signet.toml")

    def fill(self, sessions: list[Json], memories: dict[str, Json]) -> None:
        path = self._home / "sessions.jsonl"
        path.write_text("".join(f"{json.dumps(session)}\n" for session in sessions))
        imported = json.loads(self.run("import", "transcripts", str(path), "--json"))
        if imported["problems"]:
            raise ServerFailed(f"The import skipped something: {imported['problems'][0]}")
        for label, arguments in memories.items():
            self._saved[self.call("memory_store", **arguments)["id"]] = label
        self._wait_for_vectors()

    @cached_property
    def labels(self) -> dict[str, str]:
        """By id: a memory's label, or a turn's session key. For a store of up to 200 turns."""
        turns = self.call("memory_list", kind="turn", limit=200)["memories"]
        return self._saved | {turn["id"]: turn["session_key"] for turn in turns}

    def search(self, query: str, now: str | None) -> list[Json]:
        return self._whole("memory_search", query, now)["hits"]

    def session_keys(self, query: str, now: str | None) -> list[str]:
        sessions = self._whole("session_search", query, now)["sessions"]
        return list(dict.fromkeys(session["session_key"] for session in sessions))

    def prompt(self, text: str) -> str:
        """What the prompt hook injects at the start of a new session."""
        payload = {"session_id": str(uuid.uuid4()), "cwd": str(self._project), "prompt": text}
        hook = ("hook", "user-prompt-submit", "--harness", "claude-code")
        output = self.run(*hook, stdin=json.dumps(payload)).strip()
        return "" if output == "{}" else output

    def call(self, tool: str, **arguments: Any) -> Json:
        reply = self._server.call(tool, arguments)
        if reply.is_error:
            raise ServerFailed(f"{tool} failed: {reply.text}")
        return reply.structured

    def run(self, *words: str, stdin: str = "") -> str:
        where = {"cwd": self._project, "env": self._environment}
        done = subprocess.run(
            [SIGNET, *words], input=stdin, capture_output=True, text=True, **where
        )
        if done.returncode:
            raise ServerFailed(f"signet {words[0]} failed: {done.stderr.strip()}")
        return done.stdout

    def close(self) -> None:
        if "_server" in vars(self):
            self._server.process.kill()
            self._server.process.wait()
        self.run("stop")

    @cached_property
    def _server(self) -> Client:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        where = {"cwd": self._project, "env": self._environment}
        return Client(subprocess.Popen([SIGNET, "serve"], **pipes, **where), time.perf_counter())

    def _whole(self, tool: str, query: str, now: str | None) -> Json:
        found = self.call(tool, query=query, now=now)
        if found["degraded"]:
            raise ServerFailed(f"{tool} was degraded ({found['degraded']}), so it is not scored.")
        return found

    def _wait_for_vectors(self) -> None:
        deadline = time.monotonic() + EMBEDDING_DEADLINE_SECONDS
        while degraded := set(self.call("memory_search", query="ready", limit=1)["degraded"]):
            if degraded - PASSING or time.monotonic() > deadline:
                raise ServerFailed(f"The store stays degraded: {', '.join(degraded)}.")
            time.sleep(0.3)


@contextmanager
def fresh_product(embedding: Json) -> Iterator[Product]:
    with tempfile.TemporaryDirectory(prefix="signet-eval-", ignore_cleanup_errors=True) as home:
        product = Product(Path(home).resolve(), embedding)
        try:
            yield product
        finally:
            product.close()
