"""Real harnesses with no Signet of their own: only the `url` entries that docs/team.md gives."""

import os
import re
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY
from tests.live.driver import Driver
from tests.live.model_stub import Call, ModelStub
from tests.support.team import HttpServer

SAVED = "The staging cluster is called heron."
# The language of its block in the page, and where the block goes.
ENTRIES = {"claude-code": ("json", ".claude.json"), "codex": ("toml", ".codex/config.toml")}


@pytest.fixture
def with_entry(signet):
    programs = os.environ.get("SIGNET_TEST_HARNESSES")
    if programs is None:
        pytest.skip("scripts/test-harnesses runs this, with the real programs")
    page = (REPOSITORY / "docs" / "team.md").read_text()

    def with_entry(name, agent):
        driver, (language, file) = Driver(name, Path(programs), stub, signet.project), ENTRIES[name]
        [entry] = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
        with (Path.home() / file).open("a") as config:
            config.write("\n" + entry.replace("https://memory.example.com/mcp", server.url))
        driver.environment["SIGNET_TOKEN"] = server.token(agent, name=name)
        if name == "claude-code":  # As its user would answer, when asked.
            command = [*driver.recipe["command"], "--allowedTools", "mcp__signet"]
            driver.recipe = driver.recipe | {"command": command}
        return driver

    with ModelStub() as stub, HttpServer(signet) as server:
        yield with_entry
        stub.shutdown()


@pytest.mark.parametrize("names", ["claude-code codex", "codex claude-code"])
def test_what_one_person_s_harness_saves_a_colleague_s_finds(signet, with_entry, names):
    teller, asker = map(with_entry, names.split(), ["ana", "bo"])

    told = teller.say("Remember the cluster", Call("memory_store", {"content": SAVED}))
    first, *_, last = asker.say("Which cluster?", Call("memory_search", {"query": "staging"}))

    ana = signet.client("ana")
    [saved] = ana.listed(project="shop")
    assert saved in told[-1] and SAVED in last and SAVED not in first
    [event] = ana.call("memory_history", id=saved)["events"]
    assert event["actor"] == f"agent:ana (token {teller.name})"
