"""Tells when one harness has run another's hook. Hooks import this: standard library only.

Cursor and VS Code run the hooks in Claude Code's settings, and VS Code and Copilot CLI run each
other's. Only a harness's own hook answers, or everything would be said and captured twice.
"""

import os


def is_borrowed(harness: str, payload: object) -> bool:
    """Whether a hook that was set up for `harness` got this payload from some other program."""
    sent = payload if isinstance(payload, dict) else {}
    if harness == "claude-code":
        # Claude Code sends no time. Its transcript's place would still tell, should it begin to.
        is_copilot = "timestamp" in sent and "/projects/" not in str(sent.get("transcript_path"))
        return is_copilot or "cursor_version" in sent
    if harness == "copilot-cli":  # Its camel-case hooks are not told their event.
        return "hook_event_name" in sent or "hookEventName" in sent
    if harness == "vscode":  # Copilot CLI imitates the payload, but sets this for its hooks.
        return "COPILOT_PROJECT_DIR" in os.environ
    return False
