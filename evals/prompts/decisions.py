"""sde-bench: whether a bug report brings back the whole decision that its fix needs."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from evals.hooked import Json, Session
from evals.prompts.replay import Replay

DAYS_OF_HISTORY, DAYS_TO_AMENDMENT = 200, 30


def measure(replay: Replay, data: Path) -> Json:
    bench = json.loads((data / "sde_bench_dev.json").read_text(encoding="utf-8"))
    dated = list(enumerate(bench["decoys"])) + [
        (DAYS_TO_AMENDMENT * (1 + n), chat)
        for task in bench["tasks"]
        for n, chat in enumerate(task["chats"])
    ]
    dated.sort(key=lambda each: each[0])
    folder = replay.home.repository("decisions")
    replay.add(folder, [_session(f"chat-{n}", day, chat) for n, (day, chat) in enumerate(dated)])
    tasks = {task["task"]: _ask(replay, folder, task) for task in bench["tasks"]}
    sizes = [task["bytes"] for task in tasks.values()]
    return {
        "delivered": sum(task["delivered"] for task in tasks.values()),
        "mean_bytes": round(sum(sizes) / len(sizes)),
        "most_bytes": max(sizes),
        "tasks": tasks,
    }


def _session(key: str, day: int, chat: list[Json]) -> Json:
    time = datetime.now(UTC) - timedelta(days=DAYS_OF_HISTORY - day)
    messages = [{"role": turn["role"], "content": turn["text"]} for turn in chat]
    return {"session_key": key, "timestamp": time.isoformat(), "messages": messages}


def _ask(replay: Replay, folder: Path, task: Json) -> Json:
    """The hooks are real processes. The report is not written down, for the next task to find."""
    session = Session(replay.home, folder)
    given = session.start()
    reply = session.hook("user-prompt-submit", prompt=task["bug_report"])
    given += reply.get("additionalContext", "")
    is_whole = all(re.search(pattern, given, re.IGNORECASE) for pattern in task["must_match"])
    return {"delivered": is_whole, "bytes": len(given.encode())}
