"""Each degraded state shows on the first page with its cause and its fix, until it has cleared."""

import os
import re

from signet_mcp.settings import EmbeddingSettings
from tests.capture.chats import say, settled
from tests.support.embedding_server import embedding_server
from tests.support.hooks import Session
from tests.support.product import eventually
from tests.transcripts.samples import append


def notices(browser, tone="warning"):
    found = re.findall(rf'<div class="notice {tone}">(.*?)</div>', browser.get("/").text, re.DOTALL)
    return " ".join(re.sub("<[^>]+>", "", " ".join(found)).split())


def test_a_stopped_endpoint(signet, agent, browser):
    with embedding_server() as server:
        signet.use_model(EmbeddingSettings(provider="openai", model="words", url=server.url))
        agent.store("Invoices are kept in PostgreSQL")
        eventually(lambda: agent.call("status")["degraded"] == [])
        assert notices(browser) == ""

    found = browser.get("/memories?q=invoices").text
    assert "PostgreSQL" in found and "may be incomplete" in found
    assert "did not answer" in notices(browser) and "Start it" in notices(browser)

    with embedding_server(port=server.server_port):
        eventually(lambda: notices(browser) == "")


def test_removed_hooks(signet, browser, home):
    no_harnesses = {"PATH": os.environ["PATH"].partition(os.pathsep)[0]}
    signet.json("connect", "claude-code", env=no_harnesses)
    assert notices(browser) == "" and "nothing captured yet" in browser.get("/").text

    (home / ".claude/settings.json").write_text("{}")
    assert "missing" in notices(browser) and "signet connect claude-code" in notices(browser)
    assert "needs mending" in browser.get("/").text

    signet.json("connect", "claude-code", env=no_harnesses)
    assert notices(browser) == ""


def test_a_frozen_store(signet, agent, browser):
    signet.configure("frozen", True)
    eventually(lambda: "Nothing is saved or captured" in notices(browser))
    assert "signet config set frozen false" in signet.run("status").stdout

    token = re.search(r'name="form_token" value="([^"]+)"', browser.get("/").text)[1]
    browser.post("/thaw", data={"form_token": token})

    assert notices(browser) == ""
    assert agent.store("Saved again") in agent.listed()


def test_a_capture_problem_and_disabled_vectors(signet, agent, browser, home):
    def hand_over(path):
        Session(signet, path.stem).hook("checkpoint", transcript=str(path))
        settled(agent)

    hand_over(append(home / "odd.jsonl", {"type": "from-the-future"}))
    assert "odd.jsonl holds no conversation" in notices(browser)
    assert "this clears once" in notices(browser)

    hand_over(say(home / "s.jsonl", signet.project, "Hello"))
    assert notices(browser) == ""
    assert "signet config set embedding.provider onnx" in notices(browser, "note")
