"""Random saves, corrections, forgetting and restarts agree with a plain dictionary."""

import random

import pytest


@pytest.mark.parametrize("seed", range(2))
def test_the_store_holds_what_a_simple_model_says(signet, agent, seed):
    chance = random.Random(seed)
    current, forgotten = {}, {}
    for step in range(120):
        text, action = f"entry {seed} word{step}", chance.choice("sssmmffr")
        if action == "s" or not current:
            current[agent.store(text)] = text
        elif action == "m":
            current.pop(old := chance.choice(list(current)))
            current[agent.call("memory_modify", id=old, content=text, reason="r")["id"]] = text
        elif action == "f":
            gone = chance.choice(list(current))
            forgotten[gone] = current.pop(gone)
            agent.call("memory_forget", ids=[gone], reason="r")
        elif forgotten:
            back = chance.choice(list(forgotten))
            current[back] = forgotten.pop(back)
            agent.call("memory_recover", id=back)
        if step % 50 == 49:
            signet.stop()
        assert set(agent.search("entry", limit=200)) == set(current)
    listed = agent.call("memory_list", limit=200)["memories"]
    assert {memory["id"]: memory["content"] for memory in listed} == current
