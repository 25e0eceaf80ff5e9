import pytest

from signet_mcp.errors import SignetError
from tests.capture.chats import import_files, neutral, said, say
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
