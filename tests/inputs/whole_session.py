"""A default session from setup to the dashboard, for an observer to watch.

    python -m tests.inputs.whole_session

It prints the ports that it connected to on purpose.
"""

import json
import socket
import subprocess
import sys
from pathlib import Path

import httpx2

from tests.capture.chats import said, say
from tests.support.product import COMMAND, Signet, eventually

FACT = "The billing service keeps invoices in PostgreSQL"


def work(signet, home):
    (home / ".claude").mkdir()
    assert signet.json("setup", "--yes")["found_by"] == "meaning"
    signet.serve("--harness", "claude-code").call("memory_store", content=FACT)
    transcript = home / ".claude" / "projects" / "app" / "s1.jsonl"
    say(transcript, signet.project, "I prefer tabs over spaces.")
    payload = {"session_id": "s1", "cwd": str(signet.project), "prompt": "where are invoices?"}
    for event in ("session-start", "user-prompt-submit", "session-end"):
        sent = json.dumps(payload | {"transcript_path": str(transcript)})
        done = signet.run("hook", event, "--harness", "claude-code", stdin=sent)
        assert done.returncode == 0, done.stderr
    agent = signet.client()
    eventually(lambda: said(agent))
    signet.json("dream")
    assert agent.call("knowledge_tree")["entities"]
    assert agent.search("which database holds customer payments?")


def visit_dashboard(signet):
    words = [COMMAND, "dashboard", "--no-open"]
    options = {"cwd": signet.project, "env": signet.environment(), "text": True}
    with subprocess.Popen(words, stdout=subprocess.PIPE, **options) as dashboard:
        try:
            url = httpx2.URL(dashboard.stdout.readline().strip())
            with httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as browser:
                browser.get(url)
                assert FACT in browser.get(url.join("/memories")).text
        finally:
            dashboard.kill()
    return url.port


def connect_from_a_detached_process():
    """As far from the observer as a leader is."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        steps = "os.setsid(); os.fork() or socket.create_connection(%r)"
        subprocess.run([sys.executable, "-c", f"import os, socket; {steps % (address,)}"])
        listener.accept()[0].close()
    return address[1]


def main():
    home = Path.home()
    signet = Signet(home / ".agents", home / "app")
    signet.workspace.settings_file.unlink()
    try:
        work(signet, home)
        ports = [visit_dashboard(signet), connect_from_a_detached_process()]
    finally:
        signet.close()
    sys.stdout.write(json.dumps(ports))


if __name__ == "__main__":
    main()
