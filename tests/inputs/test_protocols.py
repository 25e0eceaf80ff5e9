"""Whatever a client or a service sends gives an answer or a clear error, and stops nothing."""

import http.client
import json
import re
import socket
from contextlib import closing, suppress
from copy import deepcopy

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_mcp.errors import SignetError
from signet_mcp.secrets.managers import Managers
from signet_sync.errors import SyncError
from signet_sync.sources import http as source_http
from signet_sync.sources.kinds import locate
from tests.sources.github_mock import GitHub, Mirror, Reply
from tests.support.fuzzing import damaged, made_of, mutate
from tests.support.team import ACCEPT, HttpServer

MB = 1024 * 1024
INTERNAL_ERROR = -32603
SEARCH = {"query": "heron", "limit": 3, "tags": ["bird"]}
CLIENT = {"capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
MESSAGES = [
    {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    for method, params in {
        "initialize": {"protocolVersion": "2025-03-26", **CLIENT},
        "tools/call": {"name": "memory_search", "arguments": SEARCH, "_meta": {"progressToken": 1}},
        "prompts/get": {"name": "recall", "arguments": {"query": "heron"}},
        "resources/read": {"uri": "signet://memory/m_1"},
        "tools/list": {"cursor": "a"},
        "notifications/cancelled": {"requestId": 7},
    }.items()
]
FRAME = {
    "operation": "memory_search",
    "arguments": SEARCH,
    "id": "a",
    "project": "b",
    "harness": "c",
}


def spoilt(value, data):
    """As JSON, with one field or a few bytes changed."""
    if data.draw(st.integers(0, 3)):
        return json.dumps(mutate(deepcopy(value), data)).encode()
    return damaged(json.dumps(value).encode(), data)


def assert_no_fault(text):
    assert f'"code":{INTERNAL_ERROR}' not in text and "fault of its own" not in text, text


def test_no_line_stops_the_stdio_server_or_draws_a_reply_that_is_not_json(signet):
    server = signet.serve()

    def refuse(constant):
        raise AssertionError(constant)

    @settings(max_examples=300)
    @given(st.sampled_from([*MESSAGES, MESSAGES]), st.data())
    def send(message, data):
        server.process.stdin.write(spoilt(message, data) + b"\n")
        server.send({"jsonrpc": "2.0", "id": "last", "method": "tools/call", "params": listing})
        while '"id":"last"' not in (line := server.process.stdout.readline().decode()):
            assert json.loads(line, parse_constant=refuse)
            assert_no_fault(line)
        assert "structuredContent" in line

    listing = {"name": "memory_search", "arguments": SEARCH}
    send()


HEADERS = ["Host", "Origin", "Authorization", "Content-Type", "Accept", "Signet-Project"]
HEADERS += ["Signet-Harness", "Mcp-Protocol-Version", "Mcp-Session-Id", "Mcp-Method", "Mcp-Name"]
VALUES = ["localhost", "http://", "[", "]", ":", "/", "..", "~", "9" * 300, "Bearer ", "é", "\xff"]
VALUES += ["application/json", ";", ",", " ", "%", "2026-07-28", "\x01", "git@h:a", "=?base64?"]


def test_no_header_or_body_fails_the_http_door(signet):
    signet.configure("server.requests_per_minute", 1_000_000)
    with HttpServer(signet) as server:
        member = server.member("fay")
        usual = {**ACCEPT, "Host": server.address, "Content-Type": "application/json"}
        usual["Authorization"] = f"Bearer {member.token}"

        def post(path, body, headers):
            with closing(http.client.HTTPConnection(server.address, timeout=60)) as connection:
                connection.request("POST", path, body, usual | headers)
                reply = connection.getresponse()
                text = reply.read().decode()
            assert reply.status < 500 and str(signet.workspace.root) not in text, text
            assert_no_fault(text)
            return reply.status

        requests = st.sampled_from([("/mcp/call", FRAME), *(("/mcp", each) for each in MESSAGES)])
        requests |= st.just(("/mcp/call", FRAME))

        @settings(max_examples=200)
        @given(requests, st.data())
        def with_any_body(request, data):
            post(request[0], spoilt(request[1], data), {})

        @settings(max_examples=150)
        @given(requests, st.sampled_from(HEADERS), made_of(*VALUES, most=4))
        def with_any_header(request, name, value):
            post(request[0], json.dumps(request[1] | {"project": None}), {name: value})

        with_any_body()
        with_any_header()
        assert post("/mcp", json.dumps(MESSAGES[1]), {}) == 200


@pytest.mark.parametrize("rest", ["X-Long: ", "Transfer-Encoding: chunked\r\n\r\nFFFFFFFF\r\n"])
def test_an_endless_header_or_body_is_cut_off_and_not_kept(http_server, rest):
    member, process = (
        http_server.member("fay", name=rest[0]),
        psutil.Process(http_server.process.pid),
    )
    member.call("whoami")
    before = process.memory_info().rss
    opening = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {member.token}\r\n"

    with socket.create_connection(("127.0.0.1", int(http_server.address.split(":")[1]))) as sender:
        with suppress(ConnectionError):
            sender.sendall((opening + rest).encode())
            for _ in range(400):
                sender.sendall(b"x" * MB)
        assert process.memory_info().rss - before < 50 * MB
    assert member.call("whoami")["agent"] == "fay"


LINKS = ["<", ">", '; rel="next"', ",", "?page=2", "%", "[", "//", "\xff", "9" * 30, "0", "-1", " "]
REPLY_HEADERS = ["Link", "ETag", "Location", "Date", "Retry-After", "Content-Encoding"]
REPLY_HEADERS += ["x-ratelimit-reset", "x-ratelimit-remaining"]


def test_no_reply_of_any_shape_crashes_a_walk_of_github(monkeypatch):
    monkeypatch.setattr(source_http, "RETRY_SECONDS", ())
    monkeypatch.setattr("signet_sync.sources.remote.PATIENCE_SECONDS", 0)
    with GitHub() as github:
        for thread in (github.issue, github.pull, github.discussion):
            github.comment(last := thread("Topic", "Words"), "More")
            if last.kind == "pull":
                github.line_comment(last, "Why?", "a.py")
                github.review(last, "Fine")
        replies, answer = [], github.answer
        github.answer = lambda *request: replies.append(answer(*request)) or replies[-1]
        Mirror(github).read()

        @settings(max_examples=80)
        @given(st.integers(0, len(replies) - 1), st.data())
        def walk(at, data):
            status, body, headers = replies[at]
            if data.draw(st.integers(0, 3)):
                body = json.dumps(mutate(deepcopy(body), data)).encode()
            else:
                status = data.draw(st.sampled_from([200, 200, 204, 301, 304, 403, 429]))
                name = data.draw(st.sampled_from(REPLY_HEADERS))
                headers = headers | {name: data.draw(made_of(*LINKS, most=5))}
            script = iter([*replies[:at], Reply(status, body, headers)])
            github.answer = lambda *request: next(script, None) or answer(*request)
            mirror = Mirror(github)
            with suppress(SyncError):
                mirror.read()
            for each in mirror.documents.values():
                texts = [each.author, each.link, each.path or "", *each.tags]
                assert "".join([*texts, *(chunk.text for chunk in each.chunks)]).encode()

        walk()


PLACES = [
    "github:",
    "discord:",
    "git:",
    "discord-export:",
    "https://",
    "discord.com/channels/",
    "/",
]
PLACES += ["acme", "12", "~", ".", ":", "@", "²", "x" * 300, " ", "\n", ".zip", "\0"]


@settings(max_examples=300)
@given(made_of(*PLACES, most=5))
def test_any_location_is_a_source_or_a_clear_error(tmp_path_factory, written):
    folder = tmp_path_factory.getbasetemp() / "empty" / "folder"
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(SyncError):
        relative = re.sub(r"^(git:|discord:|discord-export:)?/", r"\1./", written)
        location = locate(relative, folder)
        assert locate(location, folder) == location


ITEM = {"id": "1", "name": "npm", "login": {"username": "robot", "password": "plum-orchard"}}
ITEM |= {"fields": [{"name": "key", "value": "plum-orchard"}], "sshKey": {"privateKey": "plum"}}


@settings(max_examples=200)
@given(st.sampled_from(["bw://npm", "bw://npm/key", "bw://1/privateKey", "bw://npm/x"]), st.data())
def test_any_item_gives_a_value_or_an_error_that_holds_none(reference, data):
    managers, printed = Managers({}, 1), spoilt(ITEM, data)
    managers._bw = lambda *words: printed
    try:
        assert managers.fetch(reference).encode()
    except SignetError as error:
        assert "plum" not in str(error)
