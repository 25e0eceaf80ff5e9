"""The HTTP door: who may come in, by which names, and within which limits."""

import http.client
import json
import re
import select
import socket
import ssl

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_mcp.server.http.client import Refusal
from signet_mcp.server.http.guard import MOST_RUNNING, MOST_WAITING, Allowance
from signet_mcp.server.http.listener import is_loopback, split_host
from signet_mcp.transport.remote import new_token
from tests.support.product import eventually
from tests.support.team import HttpServer, Member, self_signed

WHOAMI = {"operation": "whoami"}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ROUTES = pytest.mark.parametrize(
    ("path", "body"), [("", PING), ("/call", WHOAMI)], ids=["mcp", "call"]
)


@ROUTES
def test_every_request_needs_a_token_in_its_header(server, path, body):
    token = server.token("ana")
    wrong = ["Bearer", f"Bearer {new_token()}", f"Basic {token}", token, "Bearer ${SIGNET_TOKEN}"]

    refused = [server.post(body, path=path, headers={"Authorization": each}) for each in wrong]
    refused += [
        server.post(body, path=f"{path}?{query}") for query in ("", f"access_token={token}")
    ]

    assert {response.status_code for response in refused} == {401}
    assert all(each.headers["www-authenticate"].startswith("Bearer") for each in refused)
    assert server.post(body, path=path, headers={"Authorization": f"bearer {token}"}).is_success


@ROUTES
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example.com"}, 421),
        ({"Host": "localhost.example.com"}, 421),
        ({"Host": "localhost@example.com"}, 421),
        ({"Host": "Memory.Example.com"}, 200),
        ({"Host": "localhost:9"}, 200),  # Through a tunnel.
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "memory.example.com", "Origin": "https://memory.example.com"}, 200),
    ],
    ids=str,
)
def test_host_and_origin_are_checked_whatever_the_token(server, path, body, headers, status):
    assert server.post(body, server.token("ana"), path=path, headers=headers).status_code == status


def test_no_stream_can_be_opened_to_outlive_a_token(server):
    headers = {"Authorization": f"Bearer {server.token('ana')}", "Accept": "text/event-stream"}

    assert server.http.get(server.url, headers=headers).status_code == 405


def test_nothing_that_is_sent_changes_who_is_calling(server):
    ana = server.member("ana", name="ana-laptop")
    claimed = {"agent": "default", "person": True, "role": "admin", "token": None, "cwd": "/"}
    frame = claimed | {"caller": claimed, "local_agent": "default", "token_hash": ""}
    headers = {f"{prefix}-Agent": "default" for prefix in ("Signet", "X-Signet")}

    who = server.post(WHOAMI | frame, ana.token, path="/call", headers=headers).json()["result"]
    by_argument = ana.send("memory_store", {"content": "Otters nap", "agent": "default"})
    saved = ana.mcp(
        "tools/call",
        headers=headers | {"Signet-Harness": "codex"},
        name="memory_store",
        arguments={"content": "Otters nap"},
        _meta=claimed,
    ).json()["result"]["structuredContent"]["id"]

    assert who == {"agent": "ana", "role": "agent", "token": "ana-laptop"}
    assert "Unknown argument `agent`" in by_argument.json()["error"]
    [event] = server.signet.client("ana").call("memory_history", id=saved)["events"]
    assert event["actor"] == "agent:ana (codex, token ana-laptop)"
    assert ana.send("whoami", harness="x) person (y").status_code == 400


def test_a_retry_is_answered_from_its_own_token_s_receipt_only(server):
    dee, eli = server.member("dee"), server.member("eli")
    saved = dee.send("memory_store", {"content": "Herons wade"}, id="one").json()["result"]

    again = dee.send("memory_store", {"content": "Herons wade"}, id="one").json()["result"]
    other = eli.send("memory_store", {"content": "Egrets fly"}, id="one").json()["result"]

    assert again == saved and saved["status"] == "stored"
    assert other["id"] != saved["id"] and eli.search("egrets") == [other["id"]]


@pytest.mark.parametrize("path", ["", "/call"], ids=["mcp", "call"])
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff\xfe{",
        b"[]",
        b"[" * 100_000,
        b'{"operation": 7, "method": 7}',
        b'{"operation": "\\ud800", "jsonrpc": "2.0", "id": 1, "method": "\\ud800"}',
        b'{"operation": "whoami", "arguments": ' + b'{"a":' * 500 + b"1" + b"}" * 501,
        b'{"operation": "whoami", "id": ' + b"9" * 5000 + b"}",
    ],
    ids=range(8),
)
def test_a_malformed_body_is_refused_and_the_next_is_answered(server, path, body):
    fay = server.member("fay")

    response = server.post(body, fay.token, path=path)

    assert response.status_code == 400 and response.json()["error"]
    assert fay.call("whoami")["agent"] == "fay"


def opened(server, token, **headers):
    """A request whose body has yet to be sent."""
    connection = http.client.HTTPConnection(server.address, timeout=60)
    connection.putrequest("POST", "/mcp/call")
    sent = {"Authorization": f"Bearer {token}", "Content_Type": "application/json", **headers}
    for name, value in sent.items():
        connection.putheader(name.replace("_", "-"), value)
    connection.endheaders()
    return connection


def test_a_large_request_is_refused_unread_and_the_largest_memory_fits(server):
    gus = server.member("gus")
    declared = opened(server, gus.token, Content_Length=10**12)
    endless = opened(server, gus.token, Transfer_Encoding="chunked")
    endless.send(b"%x\r\n%s\r\n" % (4 * 2**20 + 1, b" " * (4 * 2**20 + 1)))

    assert [each.getresponse().status for each in (declared, endless)] == [413, 413]
    declared.close(), endless.close()
    assert server.post(b" " * 2**23, gus.token).status_code == 413
    largest = {"operation": "memory_store", "arguments": {"content": "жук " * (2**20 // 7)}}
    assert server.post(json.dumps(largest), gus.token, path="/call").status_code == 200


def test_a_token_s_stalled_requests_hold_up_no_other_token(server):
    hal, ida = server.member("hal"), server.member("ida")
    stalled = [
        opened(server, hal.token, Content_Length=10) for _ in range(MOST_RUNNING + MOST_WAITING + 1)
    ]

    [refused], _, _ = select.select([each.sock for each in stalled], [], [], 25)
    assert refused.recv(12) == b"HTTP/1.1 429"
    assert ida.send("whoami").status_code == 200

    for each in stalled:
        each.close()
    eventually(lambda: hal.send("whoami").status_code == 200)


def test_a_token_over_its_rate_is_told_when_to_return_and_others_go_on(signet):
    signet.configure("server.requests_per_minute", 2)
    with HttpServer(signet) as server:
        ana, bo = server.member("ana"), server.member("bo")

        statuses = [ana.send("whoami").status_code, ana.mcp("ping").status_code]
        refused = ana.send("memory_store", {"content": "Otters nap"})

        assert (statuses, refused.status_code) == ([200, 200], 429)
        assert 1 <= int(refused.headers["retry-after"]) <= 30
        assert bo.send("whoami").status_code == 200
        assert signet.client("ana").listed(all_projects=True) == []


@given(st.integers(1, 50), st.lists(st.floats(0, 5), max_size=200))
def test_a_rate_admits_a_minute_s_burst_and_then_no_more_than_it_earns(per_minute, pauses):
    allowance, now = Allowance(per_minute, 0), 0
    for admitted, pause in enumerate(pauses, 1):
        now += pause
        try:
            allowance.spend(now)
        except Refusal as refusal:
            now += int(refusal.headers["Retry-After"]) + 1e-6
            allowance.spend(now)
            assert admitted > per_minute
        assert admitted <= per_minute * (1 + now / 60) + 1e-6


@given(st.text() | st.text("localhost127.0:[]@/#\\ \t"))
def test_only_a_plain_loopback_host_counts_as_one(header):
    if (parts := split_host(header)) and is_loopback(parts[0]):
        assert re.fullmatch(r"(?i)(localhost|127[\d.]+|\[[\d:.f]+\])(:\d*)?", header)


def test_in_hybrid_mode_only_plain_loopback_needs_no_token(signet, agent):
    saved = agent.store("Otters nap", scope="global")
    forwarded = ["Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via"]
    unusual = [{name: "127.0.0.1"} for name in forwarded] + [{"Host": "memory.example.com"}]

    with HttpServer(signet, "--mode", "hybrid", "--allow-host", "memory.example.com") as server:
        local, token = Member(server, None), server.token("ana")

        assert local.search("otters") == [saved]
        assert local.send("token_list").status_code == 403
        assert Member(server, new_token()).send("whoami").status_code == 401
        assert server.post(PING, headers={"Origin": "https://example.com"}).status_code == 403
        plain_text = {"Content-Type": "text/plain"}
        assert server.post(WHOAMI, path="/call", headers=plain_text).status_code == 415
        for headers in unusual:
            assert server.post(PING, headers=headers).status_code == 401
            who = server.post(WHOAMI, token, path="/call", headers=headers)
            assert who.json()["result"]["agent"] == "ana"


def test_with_a_certificate_it_speaks_tls_only(signet, home):
    certificate, key = self_signed(home)

    with HttpServer(signet, "--tls-cert", certificate, "--tls-key", key) as server:
        server.http.close()
        trusting = ssl.create_default_context(cafile=certificate)
        server.http = httpx2.Client(trust_env=False, timeout=60, verify=trusting)

        assert server.url.startswith("https://127.0.0.1:")
        assert server.member("ana").call("whoami")["agent"] == "ana"
        with pytest.raises(httpx2.TransportError):
            server.http.post(server.url.replace("https", "http"))


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("0.0.0.0:0", "--behind-tls-proxy"),
        ("[::]:0", "--behind-tls-proxy"),
        ("8471", "not HOST:PORT"),
        ("127.0.0.1:99999", "not HOST:PORT"),
        ("127.0.0.1:{taken}", "Choose another address"),
        ("127.0.0.1:0 --tls-cert missing.pem", "Give a PEM chain"),
        ("127.0.0.1:0 --tls-key key.pem", "needs its certificate"),
        ("127.0.0.1:0 --allow-host *", "not one host"),
        ("127.0.0.1:0 --allow-origin *", "not one origin"),
        ("127.0.0.1:0 --mode hybrid --behind-tls-proxy", "may look local"),
        ("127.0.0.1:0 --tools memory,secrets", "not offered over HTTP"),
    ],
)
def test_an_unsafe_or_mistaken_start_is_refused_in_one_line(signet, words, advice):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = words.format(taken=taken.getsockname()[1]).split()
        assert advice in signet.refusal("serve", "--http", *words)


def test_a_failure_tells_the_caller_nothing_of_the_host(signet, http_server):
    ana = http_server.member("ana")
    signet.workspace.settings_file.write_text("walrus = true")

    response = ana.send("memory_list")

    assert response.status_code == 503
    assert "signet doctor" in response.text and "walrus" not in response.text
