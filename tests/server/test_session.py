"""What a session does over time: changes, cancellations and hanging up."""

import signal
from contextlib import contextmanager

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_mcp.transport.address import Address
from tests.support.mcp_client import MODERN

STREAM = "io.modelcontextprotocol/subscriptionId"
USER, SOUL = "signet://identity/USER.md", "signet://identity/SOUL.md"
LIST = {"name": "memory_list", "arguments": {}}


def cancel(server, request_id):
    params = {"requestId": request_id}
    server.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})


@contextmanager
def leader_suspended(signet, server):
    server.call("memory_list")
    process = psutil.Process(Address(signet.workspace).pid())
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_an_ordinary_session_loads_the_standard_library_only(signet, agent, tmp_path):
    saved = agent.store("Otters nap")  # This leader is not started with the server's path.
    for library in ("mcp", "mcp_types", "pydantic", "asyncio"):
        (tmp_path / f"{library}.py").write_text("raise SystemError")
    server = signet.serve(env={"PYTHONPATH": str(tmp_path)})

    assert "memory_search" in server.tools()
    assert server.call("memory_search", query="otters")["hits"][0]["id"] == saved
    assert "Search first" in server.refusal("memory_get", id="m_nothing")
    assert "Otters nap" in str(server.result("prompts/get", name="session_start"))


@pytest.mark.parametrize("revision", ["2025-11-25", MODERN])
def test_a_running_server_announces_a_change_of_toolsets(signet, revision):
    server = signet.serve(revision=revision)
    if revision == MODERN:
        wanted = {"toolsListChanged": True, "promptsListChanged": True}
        server.ask("subscriptions/listen", notifications=wanted)
    assert "memory_search" in server.tools()
    signet.configure("server.tools", [])

    server.notification("notifications/tools/list_changed")
    server.notification("notifications/prompts/list_changed")
    assert server.tools() == signet.serve().tools() == []


def test_a_stream_hears_what_it_asked_for_until_it_is_cancelled(signet):
    server = signet.serve(revision=MODERN)
    _, ended, kept = (
        server.ask("subscriptions/listen", notifications={"resourceSubscriptions": [uri]})
        for uri in (SOUL, USER, USER)
    )
    cancel(server, ended)
    server.tools()
    server.notifications.clear()
    (signet.workspace.root / "USER.md").write_text("Prefers tea.")

    assert server.receive()["params"] == {"uri": USER, "_meta": {STREAM: kept}}


def test_a_cancelled_call_is_not_answered_and_holds_up_no_other(signet):
    server = signet.serve(revision="2025-03-26")
    call = {"jsonrpc": "2.0", "method": "tools/call", "params": LIST}
    with leader_suspended(signet, server):
        cancel(server, server.ask("tools/call", **LIST))
        server.send([call | {"id": "dropped"}, call | {"id": "kept"}])
        cancel(server, "dropped")
        assert server.result("ping") == {}

    assert [reply["id"] for reply in server.receive()] == ["kept"]
    assert server.call("memory_list")["total"] == 0


def test_a_client_that_hangs_up_in_a_call_is_told_so(signet):
    server = signet.serve()
    with leader_suspended(signet, server):
        number = server.ask("tools/call", **LIST)
        server.process.stdin.close()

        reply = server.receive()
        assert (reply["id"], reply["error"]["code"]) == (number, -32000)
        assert server.process.wait(timeout=30) == 0


METHODS = ["initialize", "tools/call", "prompts/get", "resources/read", "resources/subscribe"]
KEYS = ["name", "arguments", "uri", "cursor", "notifications", "requestId", "protocolVersion"]
WORDS = st.sampled_from(["memory_list", "recall", USER, "signet://memory/\ud800", "\ud800", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


def test_any_request_gets_one_reply_and_no_internal_error(signet):
    server = signet.serve()

    @given(st.sampled_from(METHODS), st.dictionaries(st.sampled_from(KEYS), VALUES))
    def ask(method, params):
        cancel(server, params)
        assert server.request(method, **params).get("error", {}).get("code") != -32603

    ask()
