"""What every kind of source does. A new kind is one more `Place`."""

import re

import psutil
import pytest

from tests.sources.discord_places import DiscordExport, DiscordServer
from tests.sources.github_mock import GitHubPlace
from tests.sources.places import Folder, Repository
from tests.support.product import eventually

COUNTS = ("indexed", "removed", "failed", "unchanged")


@pytest.fixture(params=[Folder, Repository, GitHubPlace, DiscordServer, DiscordExport])
def place(request, home, signet):
    signet.configure("sources.poll_seconds", 1)
    place = request.param(home / "place")
    place.prepare(signet)
    place.add("A heron waits", "A plover runs")
    yield place
    place.close()


def add(signet, place):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in place.options.items()]
    return signet.json("source", "add", place.location, "--global", *flags)


def texts(agent):
    """By the words that the test wrote, without a heading or a speaker's name around them."""
    listed = agent.call("memory_list", kind="document")["memories"]
    return {re.search(r"A \w+ \w+", each["content"])[0]: each["id"] for each in listed}


def sync(signet, *flags):
    result = signet.json("source", "sync", *flags)
    return {name: result[name] for name in COUNTS if result[name]}


def summary(agent):
    [source] = agent.call("source_list")["sources"]
    return source


def test_a_first_read_no_change_an_edit_and_a_deletion(signet, agent, place):
    assert add(signet, place)["indexed"] == 2
    first = texts(agent)
    assert first.keys() == {"A heron waits", "A plover runs"}
    assert agent.call("memory_get", id=first["A heron waits"])["origin"] == "other"

    assert sync(signet) == {"unchanged": 2}
    assert texts(agent) == first

    place.edit_last("A lapwing calls")
    eventually(lambda: texts(agent).keys() == {"A heron waits", "A lapwing calls"})

    place.delete_last()
    sync(signet, "--full")
    assert texts(agent) == {"A heron waits": first["A heron waits"]}


def test_a_listing_that_fails_purges_nothing_and_is_reported_everywhere(signet, agent, place):
    add(signet, place)
    before = texts(agent)
    mend = place.break_listing()

    assert "is kept" in signet.refusal("source", "sync")
    read_at = summary(agent)["read_at"]
    signet.stop()

    assert texts(agent) == before
    for command in (["source", "list"], ["status"], ["doctor"]):
        said = signet.run(*command).stdout
        assert f"last read {read_at}, unavailable" in said and "is kept" in said, command

    mend()
    assert sync(signet) == {"unchanged": 2}
    assert "source_unavailable" not in agent.call("status")["degraded"]


def test_a_walk_that_is_killed_is_finished_by_the_next_leader(signet, agent, place):
    place.add(*(f"A swift numbered {number}" for number in range(1000)))
    leader = psutil.Process(agent.call("status")["leader"]["pid"])
    agent.call("source_add", path=place.location, scope="global", **place.options)
    agent.leader.tell("source_sync", {"source": place.location}, timeout=60, linger=0.01)
    eventually(lambda: summary(agent)["chunks"])
    leader.kill()

    eventually(lambda: summary(agent).get("read_at"))
    assert (summary(agent)["files"], summary(agent)["chunks"]) == (1002, 1002)
    assert agent.call("status")["counts"]["document"] == 1002


def test_removal_purges_all_can_be_repeated_and_can_be_undone_by_adding(signet, agent, place):
    add(signet, place)

    removed = signet.json("source", "remove", place.location)

    assert removed["chunks"] == 2 and texts(agent) == {}
    signet.stop()
    assert signet.json("source", "remove", place.location) == removed
    assert signet.json("source", "remove", removed["id"]) == removed
    assert "no source" in signet.refusal("source", "remove", f"{place.location}-other")
    assert add(signet, place)["indexed"] == 2
