"""The HTTP door under clients that we did not write, and under `kill -9`."""

import asyncio
import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from itertools import count

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from tests.server.test_inspector import run_inspector
from tests.support.product import eventually
from tests.support.team import HttpServer, Member

ERAS = pytest.mark.parametrize("mode", ["auto", "legacy"])


@asynccontextmanager
async def sdk_client(server, token, mode):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(server.url, http_client=http), mode=mode) as client,
    ):
        yield client


@ERAS
def test_the_sdk_s_client_has_tools_prompts_and_resources_until_it_is_revoked(server, mode):
    token = server.token(mode, "operator", name=mode, project=f"{mode}-shop")

    async def session():
        async with sdk_client(server, token, mode) as client:
            assert (client.protocol_version == "2026-07-28") == (mode == "auto")
            assert "memory_store" in {tool.name for tool in (await client.list_tools()).tools}
            stored = await client.call_tool("memory_store", {"content": "Otters nap in otter.py"})
            saved = stored.structured_content["id"]
            found = await client.call_tool("memory_search", {"query": "otter", "project": ""})
            assert saved in found.content[0].text
            history = await client.call_tool("file_history", {"path": "src/otter.py"})
            assert saved in history.content[0].text
            assert (await client.call_tool("memory_get", {"id": "m_none"})).is_error

            prompt = await client.get_prompt("session_start")
            assert "Otters nap" in prompt.messages[0].content.text
            listed = (await client.list_resources()).resources
            assert [str(each.uri) for each in listed] == ["signet://status"]
            [status] = (await client.read_resource("signet://status")).contents
            assert json.loads(status.text)["counts"]["memory"]
            [memory] = (await client.read_resource(f"signet://memory/{saved}")).contents
            assert "Otters nap" in memory.text
            with pytest.raises(MCPError, match="no such resource"):
                await client.read_resource("signet://identity/AGENTS.md")

            server.signet.client().call("token_revoke", name=mode)
            with pytest.raises(MCPError, match="revoked"):
                await client.call_tool("memory_search", {"query": "otter"})

    asyncio.run(session())


def test_the_inspector_saves_in_one_protocol_era_and_recalls_in_the_other(server):
    target = [server.url, "--header", f"Authorization: Bearer {server.token('ana')}"]

    def call(era, tool, argument):
        options = ["--tool-name", tool, "--tool-arg", argument]
        return run_inspector(server.signet, target, era, "tools/call", *options)[
            "structuredContent"
        ]

    saved = call("legacy", "memory_store", "content=The cache lives in Valkey")
    found = call("modern", "memory_search", "query=valkey")

    assert [hit["id"] for hit in found["hits"]] == [saved["id"]]


def test_killing_the_leader_or_the_server_loses_no_acknowledged_write_and_repeats_none(signet):
    signet.configure("server.requests_per_minute", 1_000_000)
    servers, acknowledged, done = [HttpServer(signet)], {}, threading.Event()
    token, numbers = servers[0].token("ana"), count()

    def save(by_mcp, text):
        """An MCP client cannot say that it is retrying, so its save may find its own first try."""
        ana, arguments = Member(servers[-1], token), {"content": text}
        with suppress(httpx2.TransportError):
            if by_mcp:
                reply = ana.mcp("tools/call", name="memory_store", arguments=arguments)
                return reply.json()["result"]["structuredContent"]["id"]
            result = ana.send("memory_store", arguments, id=text).json()["result"]
            assert result["status"] == "stored"
            return result["id"]

    def write(by_mcp):
        while not done.is_set():
            text = f"Parcel {next(numbers)} has left the depot"
            acknowledged[text] = eventually(partial(save, by_mcp, text))

    def wait_for_writes():
        before = len(acknowledged)
        eventually(lambda: len(acknowledged) > before + 12 or any(w.done() for w in writers))

    with ExitStack() as stack:
        stack.callback(lambda: [server.close() for server in servers])
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(done.set)
        writers = [pool.submit(write, by_mcp) for by_mcp in (False, True, False, True)]
        for victims in ("leader", "server", "leader server"):
            wait_for_writes()
            if "leader" in victims:
                os.kill(signet.client().call("status")["leader"]["pid"], signal.SIGKILL)
            if "server" in victims:
                servers[-1].process.kill()
                servers[-1].process.wait()
                servers.append(HttpServer(signet, address=servers[0].address))
        wait_for_writes()

    assert [writer.exception() for writer in writers] == [None] * 4
    reader, stored = signet.client("ana"), []
    while page := reader.call("memory_list", offset=len(stored), limit=200)["memories"]:
        stored += [(memory["content"], memory["id"]) for memory in page]
    assert sorted(stored) == sorted(acknowledged.items())
