"""Speaks as Claude Code, Codex or an ACP agent does. tests/live runs the real ones."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

TOKENS = 150
provider, url, *words = sys.argv[1:]


def ask(*said):
    stray = subprocess.Popen(["sleep", "600"])
    about = {"pids": [os.getpid(), stray.pid], "bypass": os.environ.get("SIGNET_BYPASS")}
    about["environment"] = dict(os.environ)
    body = about | {"cwd": str(Path.cwd()), "messages": [{"content": text} for text in said]}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return json.load(opener.open(f"{url}/program", json.dumps(body).encode()))
    except OSError:
        sys.exit("Not logged in")


def say(**message):
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def claude():
    system = Path(words[words.index("--system-prompt-file") + 1]).read_text()
    reply = ask(system, sys.stdin.read())
    if reply["ending"] == "error":
        say(result=reply["text"], is_error=True)
        return
    ending = {"truncated": "max_tokens", "declined": "refusal"}.get(reply["ending"], "end_turn")
    say(result=reply["text"], stop_reason=ending, usage={"input_tokens": TOKENS})


def codex():
    if words[0] == "mcp":
        sys.stdout.write("[]")
        return
    system = re.search(r'model_instructions_file="(.*?)"', " ".join(words))[1]
    reply = ask(Path(system).read_text(), sys.stdin.read())
    if reply["ending"] == "error":
        say(type="turn.failed", error={"message": reply["text"]})
        sys.exit(1)
    say(type="item.completed", item={"type": "agent_message", "text": reply["text"]})
    say(type="turn.completed", usage={"input_tokens": TOKENS})


def acp():
    for request in map(json.loads, sys.stdin):
        result = {"protocolVersion": int(os.environ.get("ACP_VERSION", 1)), "sessionId": "s"}
        if request.get("method") == "session/prompt":
            result = acp_turn(ask(request["params"]["prompt"][0]["text"]))
        say(id=request["id"], result=result)


def acp_turn(reply):
    if reply["ending"] == "error":
        say(id="session/prompt", error={"code": -32603, "message": reply["text"]})
    if reply["ending"] == "tool":
        say(id=1, method="session/request_permission", params={"sessionId": "s"})
    for chunk in ("```json\n" + reply["text"][:9], reply["text"][9:] + "\n```"):
        update = {"sessionUpdate": "agent_message_chunk", "content": {"text": chunk}}
        say(method="session/update", params={"update": update})
    ending = {"truncated": "max_tokens", "declined": "refusal"}.get(reply["ending"], "end_turn")
    return {"stopReason": ending, "usage": {"totalTokens": TOKENS}}


{"claude-code": claude, "codex": codex, "acp": acp}[provider]()
