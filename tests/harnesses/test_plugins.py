"""A plugin must not harm its harness, whatever has become of `signet`."""

import json
import runpy
import shutil
import subprocess

import pytest

from signet_sync.harnesses.connection import Connection
from signet_sync.harnesses.installation import Launch, locate

NODE = shutil.which("node")
SIGNETS = {
    "working": 'cat >/dev/null; echo "reply to $2"',
    "missing": None,
    "failing": "echo 'reply to nothing'; exit 2",
    "hung": "exec sleep 600",
}

# Each drives its plugin as the harness would, and prints what the model would be given.
HOSTS = {
    "opencode": """
        const hooks = await plugin.Signet({ directory: "/app" });
        const parts = [{ id: "p", type: "text", text: "hi" }];
        const output = { message: { id: "m" }, parts, system: [] };
        await hooks["chat.message"]({ sessionID: "s" }, output);
        await hooks["experimental.chat.system.transform"]({ sessionID: "s" }, output);
        await hooks["chat.message"]({ sessionID: "s" }, {});
        await hooks.dispose();""",
    "pi": """
        plugin.default(api);
        const sessionManager = { getSessionId: () => "s", getSessionFile: () => undefined };
        const output = await handlers.before_agent_start({ prompt: "hi" }, { sessionManager });
        await handlers.agent_end({}, {});""",
    "openclaw": """
        plugin.default.register(api);
        const output = await handlers.before_prompt_build({ prompt: "hi" }, { sessionId: "s" });
        await handlers.agent_end();""",
}


def install(home, name, state):
    """Connect the harness to a stand-in for `signet`, and return its plugin's code."""
    signet = home / "it's a \\ signet"
    if SIGNETS[state]:
        signet.write_text(f"#!/bin/sh\n{SIGNETS[state]}\n")
        signet.chmod(0o755)
    installation = locate(name)
    Connection(installation, Launch(signet, home)).plan_connect().apply()
    code = installation.path(next(iter(installation.harness.files))).read_text()
    if state == "hung":
        code = code.replace("_MS = 5000", "_MS = 50").replace("_SECONDS = 5", "_SECONDS = 0.05")
    return code


@pytest.mark.skipif(NODE is None, reason="needs Node.js")
@pytest.mark.parametrize("state", SIGNETS)
@pytest.mark.parametrize("name", HOSTS)
def test_a_script_plugin_passes_on_replies_and_survives_the_rest(home, name, state):
    (home / "plugin.mjs").write_text(install(home, name, state))
    host = f"""
        import * as plugin from "./plugin.mjs";
        const handlers = {{}};
        const api = {{ on: (name, handler) => (handlers[name] = handler) }};
        {HOSTS[name]}
        console.log(JSON.stringify({{ output }}));"""
    command = [NODE, "--input-type=module", "-e", host]
    output = str(json.loads(subprocess.check_output(command, cwd=home, timeout=60)))
    if state == "working":
        assert "reply to session-start" in output and "reply to user-prompt-submit" in output
    else:
        assert "reply" not in output


@pytest.mark.parametrize("state", SIGNETS)
def test_the_hermes_plugin_passes_on_replies_and_survives_the_rest(home, state):
    (home / "plugin.py").write_text(install(home, "hermes", state))
    reply = runpy.run_path(home / "plugin.py")["before_prompt"](session_id="s", user_message="hi")
    assert reply == ({"context": "reply to user-prompt-submit"} if state == "working" else None)
