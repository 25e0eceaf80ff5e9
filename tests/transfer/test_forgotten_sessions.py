import pytest

from tests.capture.chats import import_files, said, say


@pytest.fixture
def chats(signet, home):
    for name in "private", "other":
        say(home / "chats" / f"{name}.jsonl", signet.project, f"{name} words")
    return home / "chats"


def go_on_talking(signet, chats):
    for path in chats.iterdir():
        say(path, signet.project, f"more {path.stem} words")


def test_a_restore_does_not_let_a_forgotten_session_in_again(signet, agent, chats):
    backup = signet.json("backup")["path"]
    import_files(agent, chats)
    signet.json("forget", "--session", "private")

    signet.json("restore", backup)
    go_on_talking(signet, chats)
    import_files(agent, chats)

    assert sorted(said(agent)) == ["more other words", "other words"]


def test_the_later_decision_on_a_session_wins_in_another_store(signet, agent, another, chats, home):
    import_files(agent, chats)
    for decision in "forget", "recover":
        signet.json(decision, "--session", "private")
        signet.json("export", "--output", home / f"{decision}.jsonl")
    elsewhere = another("b")
    go_on_talking(signet, chats)

    elsewhere.json("import", "memories", home / "forget.jsonl")
    assert import_files(elsewhere.client(), chats / "private.jsonl")["turns"] == 0
    assert import_files(elsewhere.client(), chats / "other.jsonl")["turns"] == 1

    elsewhere.json("import", "memories", home / "recover.jsonl")
    elsewhere.json("import", "memories", home / "forget.jsonl")
    assert import_files(elsewhere.client(), chats / "private.jsonl")["turns"] == 1
