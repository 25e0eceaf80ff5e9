"""A harness's session, as its hooks show it to Signet."""

import json
import time

from signet_sync.harnesses.hook_io import hook_table


class Session:
    """Calls the leader as `signet hook` does, without the cost of a process for each event."""

    def __init__(self, signet, key="s1", harness="claude-code", agent="default", cwd=None):
        self._client = signet.client(agent, harness=harness)
        self._fields = hook_table(harness)["fields"]
        self._sent = {"session": key, "cwd": str(cwd or signet.project)}

    def hook(self, event, *, launched_at=None, seconds=60, **sent):
        sent = self._sent | sent
        payload = {key: sent[name] for name, key in self._fields.items() if name in sent}
        reply = self._client.call(
            "hook",
            event=event,
            payload=json.dumps(payload),
            launched_at=launched_at or time.time(),
            deadline=time.time() + seconds,
        )
        return injected(reply["content"])

    def start(self, source="startup", **options):
        return self.hook("session-start", source=source, **options)

    def prompt(self, prompt, **options):
        return self.hook("user-prompt-submit", prompt=prompt, **options)


def injected(stdout):
    """The text that a model gets from a hook's output, in any harness's shape."""
    if stdout.startswith("{"):
        reply = json.loads(stdout)
        reply = reply.get("hookSpecificOutput", reply)
        return reply.get("additional_context") or reply["additionalContext"]
    return stdout


def text_of(path):
    return path.read_text() if path.exists() else ""
