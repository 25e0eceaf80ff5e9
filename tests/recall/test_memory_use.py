"""A call's arrays are as large as the store, and must not wait for the cycle collector."""

import gc
import json
import time
from contextlib import closing

import pytest

from signet_mcp.core.activity import Activity
from signet_mcp.features.recall.corpus import Corpus
from signet_mcp.leader.dispatch import Dispatcher

FACT = "The walrus migration script lives in the deploy folder"
QUESTION = "Where does the walrus migration script live?"


@pytest.fixture
def call(signet, agent, home, monkeypatch):
    """Of a leader in this process, which collects no cycles."""
    agent.store(FACT, scope="global")
    signet.stop()
    monkeypatch.setattr(gc, "collect", lambda *_: 0)
    caller = {"agent": "default", "cwd": str(home), "harness": "claude-code"}
    with closing(Dispatcher(signet.workspace, Activity())) as leader:
        gc.disable()
        yield lambda operation, arguments: leader.answer(
            {"operation": operation, "arguments": arguments, "id": "1", "caller": caller}
        )
        gc.enable()


def corpora():
    return {id(each) for each in gc.get_objects() if type(each) is Corpus}


def test_a_search_and_a_prompt_leave_no_corpus_behind(call):
    before, now = corpora(), time.time()
    payload = json.dumps({"session_id": "one", "prompt": QUESTION})
    hook = {"event": "user-prompt-submit", "payload": payload}

    found = call("memory_search", {"query": QUESTION})
    injected = call("hook", hook | {"launched_at": now, "deadline": now + 600})

    assert FACT in found["text"]
    assert FACT in injected["text"]
    assert corpora() <= before
