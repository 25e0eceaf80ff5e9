# Written by `signet connect`, which replaces any edit. `signet disconnect` removes it.
import json
import subprocess
from pathlib import Path

SIGNET = "{signet}"
OPTIONS = ["--harness", "{harness}", "--workspace", "{workspace}"]
DEADLINE_SECONDS = 5
# What is to go with the result of a tool call, by its id.
NOTES = {}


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


def before_tool(tool_name="", args=None, session_id="", tool_call_id="", **_):
    try:
        advice = json.loads(hook("pre-tool", session_id, tool_name=tool_name, tool_input=args))
    except ValueError:
        return None
    if "note" in advice:
        NOTES[tool_call_id] = advice["note"]
    return {"action": "block", "message": advice["deny"]} if "deny" in advice else None


def after_tool(tool_name="", args=None, result="", session_id="", tool_call_id="", **_):
    texts = [NOTES.pop(tool_call_id, "")]
    try:
        ending = json.loads(result)
        if ending["exit_code"]:
            output = f"Exit code {ending['exit_code']}\n{ending['output']}"
            sent = {"tool_name": tool_name, "tool_input": args, "tool_response": output}
            texts.append(hook("post-tool", session_id, **sent))
        # Inside the result, which must stay JSON.
        return json.dumps(ending | {"signet": "\n".join(texts).strip()}) if any(texts) else None
    except (ValueError, KeyError, TypeError):
        return f"{result}\n\n{texts[0]}" if texts[0] else None


def report(event):
    def handler(session_id="", **_):
        hook(event, session_id)

    return handler


def register(ctx):
    ctx.register_hook("pre_llm_call", before_prompt)
    ctx.register_hook("pre_tool_call", before_tool)
    ctx.register_hook("transform_tool_result", after_tool)
    ctx.register_hook("on_session_end", report("checkpoint"))  # It fires after every turn.
    ctx.register_hook("on_session_finalize", report("session-end"))
