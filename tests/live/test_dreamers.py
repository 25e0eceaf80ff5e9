"""The real harnesses as dreamers: they answer, get no tools of ours, and leave no trace."""

import json
from pathlib import Path

import pytest

from tests.capture.chats import said, settled
from tests.dreaming.dreams import believed, dream
from tests.live import model_stub
from tests.support.product import eventually

TEXT = "The kiln reaches 1200 degrees on Fridays"
# Those that cannot be turned off. None of them acts on anything.
TOOLS_LEFT = {
    "claude-code": {"StructuredOutput", "DeferredToolPlaceholder"},
    "codex": {"request_user_input"},
}
DREAMERS = {
    "claude-code": {"provider": "claude-code"},
    "codex": {"provider": "codex"},
    "gemini-cli": {
        "provider": "acp",
        "command": ["gemini", "--model", "gemini-2.5-flash", "--acp"],
    },
    "opencode": {"provider": "acp", "command": ["opencode", "acp"]},
}


def dreaming_processes():
    folders = (folder / "cwd" for folder in Path("/proc").glob("[0-9]*"))
    return [each for each in folders if "signet-dreaming-" in str(each.resolve())]


@pytest.mark.parametrize("name", DREAMERS)
def test_a_real_harness_dreams_and_is_not_captured(name, connected, signet, monkeypatch):
    driver = connected(name)
    signet.stop()
    monkeypatch.setenv("PATH", driver.environment["PATH"])
    given = {name: driver.environment[name] for name in driver.recipe.get("environment", {})}
    signet.configure("dreaming", DREAMERS[name] | {"background": False, "environment": given})
    agent = signet.client()
    source = agent.store(TEXT)
    payload = {"entity": "kiln", "aspect": "firing", "group": "", "claim": "heat"}
    payload |= {"value": "1200 degrees", "valid_from": "", "valid_until": ""}
    evidence = [{"source_ref": source, "quote": TEXT}]
    claim = {"operation": "set_claim_value", "payload": payload, "evidence": evidence}
    answer = {"operations": [claim | {"risk": "low"}]}
    monkeypatch.setattr(model_stub, "ANSWER", json.dumps(answer))
    driver.stub.wanted = model_stub.Call("StructuredOutput", answer)

    dreamt = dream(agent)

    assert dreamt["ending"] == "done" and dreamt["tokens"] > 0, dreamt
    assert believed(agent, "kiln") == [("heat", "1200 degrees")]
    assert dreaming_processes() == []
    offered = {tool for request in driver.stub.requests for _, tool in model_stub.offered(request)}
    if name in TOOLS_LEFT:
        assert offered <= TOOLS_LEFT[name]
    assert not [tool for tool in offered if "memory_" in tool]
    monkeypatch.setattr(model_stub, "ANSWER", "Understood.")
    driver.say("An ordinary question about glazes")
    eventually(lambda: "An ordinary question about glazes" in said(agent))
    settled(agent)
    assert not [turn for turn in said(agent) if "kiln" in turn]
