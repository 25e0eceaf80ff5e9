import pytest

from signet_mcp.errors import SignetError
from tests.capture.chats import import_files, neutral, said, say
from tests.support.product import eventually
from tests.transcripts.samples import append

PRIVATE = "My landlord is raising the rent in May"


def test_a_forgotten_session_stays_forgotten_until_it_is_recovered(signet, agent, home):
    path = say(home / "all" / "private.jsonl", signet.project, PRIVATE, "yes")
    say(home / "all" / "sub.jsonl", signet.project, "delegated", session="private")
    other = say(home / "all" / "other.jsonl", signet.project, "yes")
    import_files(agent, home / "all")
    assert signet.json("forget", "--session", "private")["turns"] == 3

    signet.stop()
    say(path, signet.project, "said afterwards")
    say(other, signet.project, PRIVATE, "unrelated")
    assert import_files(agent, home / "all")["excluded"] == 4
    assert import_files(agent, path, project="elsewhere")["turns"] == 0
    assert said(agent) == ["unrelated", "yes"]

    assert signet.json("recover", "--session", "private")["turns"] == 3
    assert import_files(agent, path)["turns"] == 1
    assert said(agent).count(PRIVATE) == 2


def test_a_later_session_that_reuses_an_imported_key_is_not_forgotten_with_it(agent, home):
    path = append(home / "a.jsonl", neutral("s1", "first"))
    import_files(agent, path)
    agent.call("session_forget", session_key="s1", reason="test")
    import_files(agent, append(path, neutral("s1", "first", "more"), neutral("s1", "second")))
    assert said(agent) == ["second"]


def test_an_agent_cannot_forget_a_session_that_it_cannot_see(signet, agent, home):
    import_files(agent, append(home / "a.jsonl", neutral("s1", "first")))
    with pytest.raises(SignetError, match="No session has the key 's1'"):
        signet.client("reviewer").call("session_forget", session_key="s1", reason="test")
    assert said(agent) == ["first"]


def test_a_long_session_is_forgotten_in_slices_that_survive_a_kill(signet, agent, home):
    lines = [f"In turn {n} we discussed the secret merger" for n in range(600)]
    other = neutral("other", f"As I said: {lines[-1]}", "unrelated")
    import_files(agent, append(home / "a.jsonl", neutral("long", *lines), other))
    arguments = {"session_key": "long", "reason": "test"}

    def counts():
        return [agent.call("status")["counts"][name] for name in ("turn", "forgotten", "withheld")]

    assert 0 < agent.call("session_forget", **arguments, seconds=0)["remaining"] < 600
    for leader in signet.candidates():
        leader.kill()
    eventually(lambda: counts() == [2, 600, 1])
    assert said(agent) == ["unrelated"]
    assert agent.call("session_forget", **arguments)["turns"] == 600

    for _ in range(2):  # A retry reports the same.
        assert signet.json("recover", "--session", "long")["turns"] == 600
    assert counts() == [602, 0, 0]
    [warning] = agent.call("session_forget", **arguments)["warnings"]
    assert "withheld in 1 other row" in warning
    with pytest.raises(SignetError, match="nothing to recover"):
        agent.call("session_recover", session_key="other", reason="test")
