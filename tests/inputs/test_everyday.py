"""What most often goes wrong with a memory tool, where no feature's own tests cover it."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.capture.chats import import_files, neutral, said, say
from tests.dreaming.dreams import dream, import_turns, pending
from tests.support.hooks import Session
from tests.support.product import eventually


def test_a_store_of_no_one_or_two_memories_can_be_searched(agent):
    saved = []
    for text in ("The heron waits", "A heron flew over the harbour"):
        assert sorted(agent.search("heron")) == sorted(saved)
        saved.append(agent.store(text))
    assert sorted(agent.search("heron")) == sorted(saved)


def test_punctuation_and_chinese_are_searched_as_written(agent):
    texts = {
        "don't": "We don't deploy on Fridays",
        "a/b": "The a/b test ended",
        "rm -rf": "The clean step runs rm -rf build",
        "C++": "The engine is in C++",
        "用户身份": "验证用户身份失败",
    }
    saved = {query: agent.store(text) for query, text in texts.items()}

    assert {query: agent.search(query)[0] for query in texts} == saved
    assert agent.search("身份") == [saved["用户身份"]]
    assert agent.search('"(* AND NEAR(:^') == []


def test_changes_sent_without_waiting_all_hold_after_the_server_is_killed(signet, agent):
    edited, forgotten = ([agent.store(f"{kind} {n}") for n in range(5)] for kind in ("Old", "Gone"))
    server = signet.serve()
    for number in range(5):
        for name, arguments in {
            "memory_store": {"content": f"Added {number}"},
            "memory_modify": {"id": edited[number], "content": f"New {number}", "reason": "moved"},
            "memory_forget": {"ids": [forgotten[number]], "reason": "wrong"},
        }.items():
            server.ask("tools/call", name=name, arguments=arguments)
    assert not any(server.receive()["result"].get("isError") for _ in range(15))
    server.close()

    held = sorted(each["content"] for each in agent.call("memory_list")["memories"])
    assert held == [f"{kind} {number}" for kind in ("Added", "New") for number in range(5)]


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="it reads /proc")
def test_bursts_of_recalls_leave_the_leader_no_larger(agent):
    saved = agent.store("The heron waits")
    leader = Path(f"/proc/{agent.call('status')['leader']['pid']}")

    def after(recalls):
        with ThreadPoolExecutor(25) as burst:
            assert list(burst.map(agent.search, ["heron"] * recalls)) == [[saved]] * recalls
        return int((leader / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def held():
        return sum(len(list((leader / kind).iterdir())) for kind in ("task", "fd"))

    warm, before = after(100), held()
    assert after(400) - warm < 30_000_000
    eventually(lambda: held() <= before + 5)


def test_what_was_injected_is_not_captured_again(signet, agent, home):
    agent.store("Otters nap at noon")
    for number in range(5):
        given = Session(signet, f"s{number}").start()
        assert "Otters nap" in given
        import_files(agent, say(home / f"s{number}.jsonl", signet.project, f"{given}\nok {number}"))

    assert said(agent, project=str(signet.project)) == [f"ok {number}" for number in range(5)]
    assert len(agent.search("otters")) == 1


def test_a_prompt_that_says_nothing_brings_nothing(signet, agent):
    agent.store("It is ok to continue a deploy when the canary is green")
    session = Session(signet)

    assert [session.prompt(text) for text in ("continue", "ok", "yes, go on")] == [""] * 3
    assert "canary" in session.prompt("can we deploy when the canary is green?")


def test_small_talk_empties_the_backlog_and_a_repeated_rule_is_one_claim(agent, home):
    rule = "Always run the linter before committing."
    sessions = [neutral(f"s{n}", rule, "Will do!", "thanks, nice weather") for n in range(10)]
    (path := home / "chats.jsonl").write_text("\n".join(map(json.dumps, sessions)))
    import_files(agent, path)

    dream(agent, history=True)

    assert pending(agent) == 0
    [claim] = [each for each in believed(agent) if "linter" in each or "weather" in each]
    assert "run the linter" in claim


def test_a_change_of_heart_leaves_one_claim_and_both_in_history(agent, home):
    for feeling in ("love", "hate"):
        import_turns(agent, home, ("user", f"I {feeling} Java."))
        dream(agent, history=True)

    assert [value for value in believed(agent) if "Java" in value] == ["Java: hate"]
    assert sum("Java" in value for value in believed(agent, status="all")) == 2


def believed(agent, **options):
    names = [each["name"] for each in agent.call("knowledge_tree")["entities"]]
    listings = (agent.call("knowledge_list_claims", entity=name, **options) for name in names)
    return [
        f"{each['claim']}: {each['value']}" for listing in listings for each in listing["claims"]
    ]


def test_two_notes_with_one_title_are_both_kept(agent):
    saved = [agent.store(f"# Standup\n\n{note}") for note in ("Fix login", "Ship the importer")]

    assert sorted(agent.listed()) == sorted(saved)


def test_a_named_agent_has_the_whole_flow(signet, home):
    scout = signet.client("scout")
    scout.store("The heron nests by the weir", scope="global", private=True)
    import_turns(scout, home, ("user", "I prefer tabs over spaces."))
    dream(scout, history=True)

    start = Session(signet, agent="scout").start()

    assert "heron nests" in start and "tabs" in start
    assert scout.search("weir") and not signet.client().search("weir")


def test_a_workspace_is_the_same_however_its_path_is_spelt(signet, agent, home):
    saved, root = agent.store("The heron waits"), signet.workspace.root
    (home / "link").symlink_to(root)

    for spelling in ("~/link", os.path.relpath(root, signet.project)):
        listed = signet.json("list", env={"SIGNET_WORKSPACE": spelling})["memories"]
        assert [each["id"] for each in listed] == [saved]
