"""`signet serve` loads no SDK. Asked the same, it answers as the SDK's server does."""

import sys
from contextlib import closing
from pathlib import Path

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from signet_mcp.server.offer import RECORDED
from signet_mcp.server.recording import recorded_files
from signet_mcp.server.revisions import CAPABILITIES_KEY, REVISION_KEY
from tests.support.mcp_client import CLIENT, MODERN, Server

USER = "signet://identity/USER.md"
ENVELOPE = {REVISION_KEY: MODERN, CAPABILITIES_KEY: {}}


def hello(revision):
    return "initialize", {"protocolVersion": revision, "capabilities": {}, "clientInfo": CLIENT}


def requests(saved):
    listings = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"]
    bare = ["ping", "server/discover", "tools/call", "resources/read", "subscriptions/listen", "x"]
    wanted = {"toolsListChanged": True, "promptsListChanged": False}
    return [
        *((method, {}) for method in (*listings, *bare)),
        ("tools/list", {"cursor": "next"}),
        ("logging/setLevel", {"level": "info"}),
        ("tools/call", {"name": "memory_list"}),
        ("tools/call", {"name": "memory_list", "arguments": None}),
        ("tools/call", {"name": "memory_list", "arguments": []}),
        ("tools/call", {"name": "memory_get", "arguments": {"id": "m_nothing"}}),
        ("tools/call", {"name": "secret_list", "arguments": {}}),
        ("tools/call", {"name": "agent_set", "arguments": {}}),
        ("tools/call", {"name": 5}),
        ("prompts/get", {"name": "remember", "arguments": {"content": "Đ ★ 🎉"}}),
        ("prompts/get", {"name": "remember", "arguments": {"content": 5}}),
        ("prompts/get", {"name": "recall"}),
        ("prompts/get", {"name": "nothing"}),
        *(("resources/read", {"uri": uri}) for uri in (USER, f"signet://memory/{saved}", "x", 5)),
        *((f"resources/{verb}", {"uri": USER}) for verb in ("subscribe", "unsubscribe")),
        ("subscriptions/listen", {"notifications": wanted | {"resourceSubscriptions": [USER]}}),
        ("subscriptions/listen", {"notifications": {"resourceSubscriptions": []}}),
        ("subscriptions/listen", {"notifications": {"resourceSubscriptions": [5]}}),
    ]


def framed(calls, meta=None):
    extra = {"_meta": meta} if meta else {}
    return [
        {"jsonrpc": "2.0", "id": number, "method": method, "params": extra | params}
        for number, (method, params) in enumerate(calls)
    ]


@pytest.fixture
def compare(signet):
    """Sends each message to both, and returns our replies. Errors may be worded differently."""
    command = [sys.executable, Path(__file__).with_name("sdk_server.py")]
    with closing(Server(command, signet.project, signet.environment())) as sdk:
        ours = signet.serve("--tools", "all", revision=None)

        def reply(server, message):
            server.send(message)
            answer = server.receive()
            assert "error" not in answer or answer["error"].pop("message")
            return answer

        def compare(messages):
            replies = []
            for message in messages:
                replies.append(reply(ours, message))
                assert replies[-1] == reply(sdk, message), message
            return replies

        yield compare


def test_a_handshake_session_in_every_revision(agent, compare):
    calls = requests(agent.store("Otters nap"))
    early = [("ping", {}), ("tools/list", {}), ("x", {}), ("initialize", {"protocolVersion": 5})]
    assert ["result" in each for each in compare(framed(early))] == [True, False, False, False]

    for revision in (*HANDSHAKE_PROTOCOL_VERSIONS, MODERN, "2031-01-01"):
        replies = compare(framed([hello(revision), *calls], {"progressToken": 1}))
        assert "Otters nap" in str(replies)

    assert compare(framed([("tools/list", {})], ENVELOPE))[0]["error"]["code"] == -32600


def test_requests_in_envelopes(agent, compare):
    calls = requests(agent.store("Otters nap"))
    unknown = [("server/discover", {"_meta": ENVELOPE | {REVISION_KEY: "2031-01-01"}})]
    assert compare(framed(unknown))[0]["error"]["data"]["supported"] == [*MODERN_PROTOCOL_VERSIONS]

    assert "Otters nap" in str(compare(framed(calls, ENVELOPE)))

    halves = [{}, 5, {REVISION_KEY: MODERN}, ENVELOPE | {REVISION_KEY: 5}]
    wrong = [*(("tools/list", {"_meta": meta}) for meta in halves), hello("2025-11-25")]
    assert all("error" in each for each in compare(framed([*wrong, ("initialize", {})])))


def test_malformed_requests(compare):
    ping = {"jsonrpc": "2.0", "id": "a", "method": "ping"}
    flaws = [{"jsonrpc": "1.0"}, {"method": 5}, {"params": []}, {"params": "x"}]
    flaws += [{"id": value} for value in (None, True, 1.5, [])]

    replies = compare([ping, ping | {"params": None}, *(ping | flaw for flaw in flaws)])

    assert ["result" in each for each in replies] == [True, True, *[False] * len(flaws)]


def test_the_recorded_tools_are_todays():
    on_disk = {path.name: path.read_text() for path in RECORDED.glob("*.json")}

    assert on_disk == recorded_files(), "run scripts/record-opening"
