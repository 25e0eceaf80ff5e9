"""The server over real stdio, in both protocol eras."""

import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters

from tests.support.mcp_client import MODERN
from tests.support.product import COMMAND

ERAS = ["2025-11-25", MODERN]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_uses_tools_resources_and_prompts(signet, mode):
    (signet.workspace.root / "AGENTS.md").write_text("Be brief.")
    launch = StdioServerParameters(
        command=COMMAND, args=["serve"], env=signet.environment(), cwd=signet.project
    )

    async def session():
        async with Client(launch, mode=mode) as client:

            async def read(uri):
                return (await client.read_resource(uri)).contents[0].text

            async def prompt(name, **arguments):
                return (await client.get_prompt(name, arguments)).messages[0].content.text

            stored = await client.call_tool("memory_store", {"content": "critical: Otters nap"})
            saved = stored.structured_content["id"]
            found = await client.call_tool("memory_search", {"query": "otter"})
            assert saved in found.content[0].text and "Otters nap" in found.content[0].text
            assert found.structured_content["hits"][0]["content"] == "Otters nap"

            assert await read("signet://identity/AGENTS.md") == "Be brief."
            assert await read("signet://identity/SOUL.md") == ""
            assert "Otters nap" in await read(f"signet://memory/{saved}")
            assert json.loads(await read("signet://status"))["counts"]["memory"] == 1

            assert "Otters nap" in await prompt("session_start")
            assert "Otters nap" in await prompt("recall", query="otter")
            assert "tabs {{over}} spaces" in await prompt(
                "remember", content="tabs {{over}} spaces"
            )
            assert "memory_store" in await prompt("remember")

    asyncio.run(session())


@pytest.mark.parametrize("revision", ERAS)
def test_failures_are_tool_errors_that_say_what_to_do(signet, revision):
    server = signet.serve(revision=revision, env={"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"})

    assert "Unknown argument `tag`" in server.refusal("memory_search", query="x", tag="a")
    assert "200" in server.refusal("memory_search", query="x", limit=201)
    assert "64 kB" in server.refusal("memory_search", query="x" * 70_000)
    assert "Search first" in server.refusal("memory_get", id="m_nothing")
    assert "lone surrogate" in server.refusal("memory_store", content="a \ud83c b")
    unknown = server.request("tools/call", name="agent_set", arguments={"name": "me"})["error"]
    assert unknown["code"] == -32602 and "not one of the tools" in unknown["message"]
    unknown = server.request("resources/read", uri="signet://identity/../signet.toml")
    assert "no resource" in unknown["error"]["message"]

    saved = server.call("memory_store", content="Đ ★ 🎉", tags=None, wait_for_previous=True)
    assert server.call("memory_get", id=saved["id"])["content"] == "Đ ★ 🎉"


def test_calls_sent_together_are_all_answered(signet):
    server = signet.serve()
    asked = {
        server.ask("tools/call", name="memory_store", arguments={"content": f"Note {number}"})
        for number in range(25)
    }

    assert {server.receive()["id"] for _ in asked} == asked
    assert server.call("memory_list")["total"] == 25


def test_the_agent_is_bound_at_launch(signet):
    saved = signet.serve("--agent", "scout").call("memory_store", content="Mine")["id"]

    assert signet.json("show", saved)["agent"] == "scout"
    assert signet.serve(env={"SIGNET_AGENT_ID": "other"}).call("memory_list")["memories"] == []
    assert "cannot name an agent" in signet.refusal("serve", "--agent", "../up")
    assert "no toolset 'nope'" in signet.refusal("serve", "--tools=nope")


@pytest.mark.parametrize("revision", ERAS)
def test_a_subscriber_hears_of_an_identity_edit(signet, revision):
    server, uri = signet.serve(revision=revision), "signet://identity/USER.md"
    if revision == MODERN:
        server.ask("subscriptions/listen", notifications={"resourceSubscriptions": [uri]})
        server.notification("notifications/subscriptions/acknowledged")
    else:
        server.result("resources/subscribe", uri=uri)
    (signet.workspace.root / "USER.md").write_text("Prefers tea.")

    assert server.notification("notifications/resources/updated")["params"]["uri"] == uri


def test_the_default_listing_is_small_and_the_instructions_open_with_what_matters(signet):
    server = signet.serve()
    listing = server.result("tools/list")

    assert len(json.dumps(listing, separators=(",", ":"))) < 12_000
    first_paragraph = server.greeting["instructions"].split("\n")[0]
    assert len(first_paragraph) <= 250
    assert "memory_search" in first_paragraph and "memory_store" in first_paragraph


def test_a_server_exits_when_its_client_hangs_up(signet):
    server = signet.serve()
    server.call("memory_list")
    server.process.stdin.close()

    assert server.process.wait(timeout=30) == 0
