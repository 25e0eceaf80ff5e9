"""Real sessions, replayed in order: what becomes a rule, and how many calls are paused."""

import gzip
import json
import time
from collections import Counter
from pathlib import Path

from evals.hooked import Home, Json, fresh_home
from signet_mcp.prefilter import may_matter
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import Workspace

# The data set's own annotations, which the product must not see.
LABELS = ("label", "gist", "explicit", "skipped")


def measure(data: Path, *, show: bool) -> Json:
    with gzip.open(data / "coding_sessions_dev.jsonl.gz") as file:
        sessions = [json.loads(line) for line in file]
    tally = Counter[str]()
    with fresh_home(with_model=False) as home:
        for session in sessions:
            folder = home.repository(session["repository"].replace("/", "-"))
            _replay(home, folder, session, tally, show)
            _import(home, folder, session)
        rules = json.loads(home.run("rules", "list", "--status", "all", "--all-projects", "--json"))
    labels = {
        (session["session_key"], str(message["id"])): message["label"]
        for session in sessions
        for message in session["messages"]
        if "label" in message
    }
    best: dict[tuple[str, str], str] = {}
    for rule in reversed(rules["rules"]):  # They are listed with the active ones first.
        said = [(source["session_key"], source["locator"]) for source in rule["sources"]]
        best |= dict.fromkeys(said, rule["status"])
        if rule["status"] == "active":
            tally[f"active_rules_from_{labels.get(said[0], 'untyped')}"] += 1
            if show:
                print(labels.get(said[0]), rule["text"], rule["pauses"])
    for place, label in labels.items():
        tally.update([f"{label}_prompts", f"{label}_{best.get(place, 'passed')}"])
    return dict(sorted(tally.items()))


def _replay(home: Home, folder: Path, session: Json, tally: Counter[str], show: bool) -> None:
    """As `signet hook` asks, but with no process for each of thousands of calls."""
    leader = LeaderClient(Workspace(home.workspace), "default", harness="claude-code")

    def hook(event: str, **sent: object) -> str:
        payload = json.dumps({"session_id": session["session_key"], "cwd": str(folder)} | sent)
        if event == "pre-tool" and not may_matter(str(home.workspace), event, payload.encode()):
            return ""
        times = {"launched_at": time.time(), "deadline": time.time() + 60}
        return leader.call("hook", {"event": event, "payload": payload} | times).text

    hook("session-start", source="startup")
    for message in session["messages"]:
        if "label" in message:
            tally["nudged"] += "`quote`" in hook("user-prompt-submit", prompt=message["content"])
        elif message["role"] == "tool":
            arguments = dict.fromkeys(("command", "file_path"), message.get("input"))
            reply = hook("pre-tool", tool_name=message["name"], tool_input=arguments)
            is_paused = "permissionDecision" in reply
            tally.update(
                calls=1, paused=int(is_paused), reminded=int(bool(reply) and not is_paused)
            )
            if show and reply:
                print("AT", str(message.get("input"))[:120], reply[-260:])


def _import(home: Home, folder: Path, session: Json) -> None:
    messages = [{k: v for k, v in each.items() if k not in LABELS} for each in session["messages"]]
    path = home.root / "session.jsonl"
    path.write_text(json.dumps({"session_key": session["session_key"], "messages": messages}))
    home.run("import", "transcripts", str(path), "--project", str(folder))
