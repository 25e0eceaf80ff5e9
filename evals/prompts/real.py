"""Real sessions, replayed in order: how many prompts get anything, and how much."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from evals.hooked import Json
from evals.prompts.replay import Replay
from evals.rules.real import LABELS


def measure(replay: Replay, data: Path) -> tuple[Json, list[Json]]:
    """Returns the figures, and each injection with its prompt."""
    with gzip.open(data / "coding_sessions_dev.jsonl.gz") as file:
        sessions = sorted(map(json.loads, file), key=_began)
    last_of = {session["repository"]: session for session in sessions}
    first_of = {session["repository"]: session for session in reversed(sessions)}
    prompts: list[Json] = []
    with_history: list[Json] = []
    for session in sessions:
        folder = replay.home.repository(session["repository"].replace("/", "-"))
        asked = list(_prompts(replay, folder, session))
        prompts += asked
        with_history += [] if session is first_of[session["repository"]] else asked
        if session is not last_of[session["repository"]]:  # No later session would see it.
            replay.add(folder, [_unlabelled(session)])
    figures = _figures(prompts) | {"with_history": _figures(with_history)}
    return figures, [each for each in prompts if each["injected"]]


def _began(session: Json) -> str:
    """A session with no times comes last, since an import dates it today."""
    return str(next((m["timestamp"] for m in session["messages"] if m.get("timestamp")), "9999"))


def _prompts(replay: Replay, folder: Path, session: Json) -> Iterator[Json]:
    key, previous_reply = session["session_key"], ""
    replay.hook("session-start", folder, key, source="startup")
    for message in session["messages"]:
        if message["role"] == "assistant":
            previous_reply = message["content"]
        elif "label" in message:
            prompt = message["content"]
            yield {
                "id": f"{key}/{message['id']}",
                "prompt": prompt,
                "previous_reply": previous_reply,
                "injected": replay.hook("user-prompt-submit", folder, key, prompt=prompt),
            }


def _unlabelled(session: Json) -> Json:
    messages = [{k: v for k, v in each.items() if k not in LABELS} for each in session["messages"]]
    return {"session_key": session["session_key"], "messages": messages}


def _figures(prompts: list[Json]) -> Json:
    sizes = [len(each["injected"].encode()) for each in prompts]
    return {
        "prompts": len(sizes),
        "given_anything": sum(map(bool, sizes)),
        "given_something_recalled": sum("\n- [" in each["injected"] for each in prompts),
        "mean_bytes": round(sum(sizes) / len(sizes)),
        "most_bytes": max(sizes),
    }
