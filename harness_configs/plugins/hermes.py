# Written by `signet connect`, which replaces any edit. `signet disconnect` removes it.
import json
import subprocess
from pathlib import Path

SIGNET = "{signet}"
OPTIONS = ["--harness", "{harness}", "--workspace", "{workspace}"]
DEADLINE_SECONDS = 5


def hook(event, session_id, **more):
    """What `signet hook` printed, or "" if it failed or was late. Never raises."""
    try:
        payload = json.dumps({"session_id": session_id, "cwd": str(Path.cwd()), **more})
        return subprocess.run(
            [SIGNET, "hook", event, *OPTIONS],
            input=payload,
            capture_output=True,
            encoding="utf-8",
            timeout=DEADLINE_SECONDS,
            check=True,
        ).stdout.strip()
    except Exception:
        return ""


def before_prompt(session_id="", user_message="", **_):
    text = hook("user-prompt-submit", session_id, prompt=user_message)
    return {"context": text} if text else None


def report(event):
    def handler(session_id="", **_):
        hook(event, session_id)

    return handler


def register(ctx):
    ctx.register_hook("pre_llm_call", before_prompt)
    ctx.register_hook("on_session_end", report("checkpoint"))  # It fires after every turn.
    ctx.register_hook("on_session_finalize", report("session-end"))
