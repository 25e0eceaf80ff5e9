"""What the same new evidence costs, and how long the attention queue gets, at two sizes of store.

The model is a stub that asks for nothing and reports no usage, so tokens are Signet's estimate of
what it sent. Last, an agent tries to flag every entity.
"""

import argparse
import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from evals.recall.benchmark import Json
from signet_mcp.errors import SignetError
from signet_mcp.features.capture.client import import_sources, sources_at
from signet_mcp.settings_file import SettingsFile
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.stop import stop_leader
from signet_mcp.workspace import Workspace

NEW_SAVES, ROUNDS, TURNS_PER_CLAIM = 50, 3, 5
NOTHING = {"choices": [{"message": {"content": '{"operations": []}'}}]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--turns", type=int, default=600, help="in the smaller store")


def measure(args: argparse.Namespace) -> Json:
    with HTTPServer(("127.0.0.1", 0), _Stub) as stub:
        threading.Thread(target=stub.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{stub.server_port}"
        figures = {
            f"{turns} turns": _at_size(turns, url) for turns in (args.turns, args.turns * 10)
        }
        stub.shutdown()
    return figures


def _at_size(turns: int, url: str) -> Json:
    with _leader(url) as (leader, folder):
        messages = [{"role": "user", "content": _text(n)} for n in range(turns)]
        (path := folder / "old.jsonl").write_text(
            json.dumps({"session_key": "s", "messages": messages})
        )
        import_sources(leader, sources_at([path]))
        backlog = _dream(leader, history=True)
        rounds = [_round(leader, turns + n * NEW_SAVES) for n in range(ROUNDS)]
        return {
            "claims": leader.call("status", {}).result["counts"]["claim"],
            "whole_backlog": backlog,
            "new_evidence": {name: median(each[name] for each in rounds) for name in backlog},
            "nothing_new": _dream(leader, history=True),
            **_flag_everything(leader, turns),
        }


def _text(n: int) -> str:
    if n % TURNS_PER_CLAIM:
        return f"Have a look at the failure in build {n:06} and tell me what went wrong there."
    return f"svc-{n:06} runs on PostgreSQL {n % 7 + 10}."


def _round(leader: LeaderClient, first: int) -> Json:
    for n in range(first, first + NEW_SAVES):
        leader.call("memory_store", {"content": _text(n)})
    return _dream(leader, history=True)


def _dream(leader: LeaderClient, **options: bool) -> Json:
    process = psutil.Process(leader.call("status", {}, timeout=120).result["leader"]["pid"])
    request, started = {"run": uuid.uuid4().hex, **options}, sum(process.cpu_times()[:2])
    while (reply := leader.call("dream", request, timeout=120).result)["ending"] == "unfinished":
        pass
    if reply["ending"] != "done":
        raise SystemExit(reply["problem"])
    seconds = round(sum(process.cpu_times()[:2]) - started, 2)
    return {"read": reply["read"], "tokens": reply["tokens"], "cpu_seconds": seconds}


def _flag_everything(leader: LeaderClient, turns: int) -> Json:
    entities = [f"svc-{n:06}" for n in range(0, turns, TURNS_PER_CLAIM)]
    with suppress(SignetError):  # The gate refuses once the queue is full.
        for entity in entities:
            flag = {"operation": "flag", "payload": {"entity": entity}}
            leader.call("apply_ontology_ops", {"operations": [flag]})
    return {
        "entities": len(entities),
        "open_flags": leader.call("attention_list", {}).result["total"],
    }


@contextmanager
def _leader(url: str) -> Iterator[tuple[LeaderClient, Path]]:
    with TemporaryDirectory(prefix="signet-eval-") as name:
        workspace = Workspace(Path(name) / "workspace")
        workspace.create()
        settings = SettingsFile(workspace.settings_file)
        settings.set("embedding.provider", "none")
        model = {"provider": "openai", "model": "stub", "url": url, "daily_tokens": 10**9}
        settings.set("dreaming", model | {"background": False})
        try:
            yield LeaderClient(workspace, "default", cwd=name), Path(name)
        finally:
            stop_leader(workspace)


class _Stub(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(NOTHING).encode())

    def log_message(self, *arguments: Any) -> None:
        pass
