"""A throw-away home with the default model, filled by imports and asked through the prompt hook."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from evals.hooked import Home, Json, fresh_home
from evals.recall.embeddings import default_model
from evals.recall.product import EMBEDDING_DEADLINE_SECONDS, PASSING
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import Workspace


class Replay:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._leader = LeaderClient(Workspace(home.workspace), "default", harness="claude-code")

    def add(self, folder: Path, sessions: list[Json]) -> None:
        """Returns once they are embedded, and read for rules."""
        path = self.home.root / "sessions.jsonl"
        path.write_text("".join(f"{json.dumps(session)}\n" for session in sessions))
        self.home.run("import", "transcripts", str(path), "--project", str(folder))
        self._leader.call("rules_list", {})
        deadline = time.monotonic() + EMBEDDING_DEADLINE_SECONDS
        probe = {"query": "ready", "limit": 1, "project": str(folder)}
        while degraded := set(self._leader.call("memory_search", probe).result["degraded"]):
            if degraded - PASSING or time.monotonic() > deadline:
                raise RuntimeError(f"The store stays degraded: {', '.join(degraded)}.")
            time.sleep(0.3)

    def hook(self, event: str, folder: Path, session_key: str, **sent: object) -> str:
        """As `signet hook` asks, but with no process for each of hundreds of prompts."""
        payload = json.dumps({"session_id": session_key, "cwd": str(folder)} | sent)
        times = {"launched_at": time.time(), "deadline": time.time() + 60}
        printed = self._leader.call("hook", {"event": event, "payload": payload} | times).text
        return str(
            json.loads(printed)["hookSpecificOutput"]["additionalContext"] if printed else ""
        )


@contextmanager
def fresh_replay(cache: Path | None) -> Iterator[Replay]:
    with default_model(cache) as embedding, fresh_home(with_model=False) as home:
        draft = home.root / "signet.toml"
        draft.write_text(tomlkit.dumps({"embedding": embedding}))
        home.run("stop")
        draft.replace(home.workspace / "signet.toml")
        yield Replay(home)
