"""What tool calls did, from the transcript to the store and out again."""

import subprocess

import pytest

from signet_mcp.features.capture.actions import (
    Action,
    Checkout,
    Todo,
    actions_of,
    checkouts_of,
    in_order,
)
from signet_mcp.features.capture.checkouts import Checkouts
from signet_sync.tool_calls import Call
from signet_sync.transcripts import Turn
from tests.capture.chats import import_files, opened_store, said, stored_actions, turns
from tests.support.product import Signet
from tests.transcripts.samples import REFUSAL, ClaudeChat, append

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
LONG_COMMAND = "make deploy\necho the heron cluster is retired in March"


def git(folder, *words):
    identity = ["-c", "user.name=Sam", "-c", "user.email=sam@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *words], check=True, capture_output=True)


def test_a_session_keeps_what_happened_and_a_second_reading_adds_nothing(signet, agent, home):
    shop, tree = home / "shop", home / "shop-cart"
    git(home, "init", "-q", "shop")
    git(shop, "commit", "--allow-empty", "-m", "Begin")
    git(shop, "worktree", "add", tree)
    noise = "\n".join(f"collected item {n}" for n in range(500))
    chat = ClaudeChat(home / "s.jsonl", tree / "src", gitBranch="cart").user("Fix the cart")
    chat.run("pytest", f"Exit code 1\n{noise}\n\x1b[31mKeyError: {TOKEN}\n{noise}", is_error=True)
    chat.call("Edit", file_path=f"{tree}/src/cart.py").result("Done")
    chat.call("Write", file_path=f"{shop}/NOTES.md").result("Done")
    chat.call("Read", file_path="/etc/hosts").result("localhost")
    chat.run(f"git add . &&\ngit commit -m {TOKEN}", "[cart 1a2b3c4] Fix\n 1 file changed")
    chat.call("TaskCreate", subject="Test it").result("Task #7 created successfully")
    chat.call("TaskCreate", subject="Ship it").result("Task #8 created successfully")
    chat.call("TaskUpdate", taskId="7", status="completed").result("Updated")
    chat.call("Bash", command="npm i eslint")
    import_files(agent, chat.path)
    chat.result(REFUSAL + "Use pnpm, never npm", is_error=True)
    quiet = ClaudeChat(home / "quiet.jsonl", shop, gitBranch="main").user("What is this?")
    assert import_files(agent, chat.path, quiet.path)["turns"] == 2
    assert import_files(agent, chat.path)["turns"] == 0

    assert "Bash: npm i eslint [refused by the user: not run]" in said(agent)
    [hit] = agent.call("memory_search", query="KeyError", all_projects=True)["hits"][:1]
    failure = agent.call("memory_get", id=hit["id"])
    assert (failure["type"], failure["origin"]) == ("failure", "other")
    assert "KeyError: [" in failure["content"] and len(failure["content"]) <= 1500
    assert TOKEN not in signet.run("export").stdout

    with opened_store(signet) as store:
        rows = store.evidence.fetch(range(len(store.catalog.rows)))
        test, edit, write, read, commit, _, _, ticked, refused = actions_of(store, rows).values()
        words = in_order(row for row in rows if row.session_key == "s")[-1]
        assert checkouts_of(store, [rows[-1].session, "none"]) == {
            rows[-1].session: Checkout("main", str(shop))
        }
    where = {"branch": "cart", "worktree": str(tree)}
    assert test == Action("command", "pytest", [], "failed", 1, hit["id"], **where)
    assert edit == Action("edit", paths=["src/cart.py"], outcome="ok", **where)
    assert (write.paths, read.paths) == (["NOTES.md"], ["/etc/hosts"])
    assert commit.commit == "1a2b3c4" and commit.command.startswith("git add . &&\ngit commit -m [")
    assert ticked.todos == [Todo("Test it", True), Todo("Ship it", False)]
    assert (refused.outcome, refused.failure, refused.feedback) == ("refused", None, words.id)
    assert (words.content, words.origin, words.locator) == ("Use pnpm, never npm", "user", "s-19")


def test_failures_can_be_left_out_and_filled_in_later(signet, agent, home):
    call = {"role": "tool", "name": "bash", "input": "make", "output": "no rule", "exit_code": 2}
    path = append(home / "a.jsonl", {"session_key": "s", "messages": [call]})
    signet.configure("capture.failures", False)
    import_files(agent, path)
    assert [(turn["content"], turn["tags"]) for turn in turns(agent)] == [
        ("bash: make", ["failed"])
    ]
    action = stored_actions(signet)["bash: make"]
    assert (action.outcome, action.exit_code, action.failure) == ("failed", 2, None)
    signet.configure("capture.failures", True)
    import_files(agent, path)
    assert said(agent) == ["bash: make", "no rule"]
    assert stored_actions(signet)["bash: make"].failure


def test_actions_travel_in_an_export_without_what_was_forgotten(signet, agent, home):
    chat = ClaudeChat(home / "s.jsonl", signet.project, gitBranch="main")
    chat.run(LONG_COMMAND).run("ls\npwd").run("cat plans\necho the merger closes on Friday")
    import_files(agent, chat.call("Bash", command="pytest").path)
    import_files(agent, chat.result("Exit code 3\nboom", is_error=True).path)
    memory = agent.store("the heron cluster is retired in March")
    plans = next(turn for turn in turns(agent) if "plans" in turn["content"])
    agent.call("memory_forget", ids=[memory, plans["id"]], reason="test")
    (home / "log.jsonl").write_text(log := signet.run("export").stdout)
    assert "heron" not in log and "merger" not in log

    other = Signet(home / "other", signet.project)
    try:
        other.run("import", "memories", home / "log.jsonl")
        actions = stored_actions(other)
    finally:
        other.close()
    assert actions == stored_actions(signet)
    assert [action.command for action in actions.values()] == ["make deploy", "ls\npwd", "pytest"]
    assert (actions["Bash: pytest"].exit_code, actions["Bash: pytest"].branch) == (3, "main")


def test_erasure_reaches_actions_and_a_second_reading_brings_nothing_back(signet, agent, home):
    chat = ClaudeChat(home / "s.jsonl", signet.project)
    chat.run(LONG_COMMAND).run("cat plans\necho zanzibar").run("ls\necho kept")
    import_files(agent, chat.path)
    memory = agent.store("the heron cluster is retired in March")
    plans = next(turn for turn in turns(agent) if "plans" in turn["content"])
    for id in (memory, plans["id"]):
        signet.json("forget", id, "--erase")
    import_files(agent, chat.path)
    commands = [action.command for action in stored_actions(signet).values()]
    assert len(commands) == 2 and commands[1] == "ls\necho kept"
    stored = signet.workspace.database.read_bytes()
    assert b"heron" not in stored and b"zanzibar" not in stored and b"echo kept" in stored


@pytest.mark.parametrize(
    ("cwd", "folder", "path", "worktree", "relative"),
    [
        ("/gone/shop", "/gone/shop/src", "cart.py", "/gone/shop", "src/cart.py"),
        ("/gone/shop", "", "/gone/shop-old/a.py", "/gone/shop", "/gone/shop-old/a.py"),
        ("/gone/shop", "", "/gone/shop/.claude/worktrees/x/a.py", "/gone/shop", "a.py"),
        ("/gone", "/gone/.claude/worktrees/x/src", "a", "/gone/.claude/worktrees/x", "src/a"),
        ("C:\\shop", "", "C:\\shop\\src\\cart.py", "C:/shop", "src/cart.py"),
        ("", "", "./src/cart.py", None, "src/cart.py"),
    ],
)
def test_paths_are_relative_also_where_the_folder_is_gone(cwd, folder, path, worktree, relative):
    call = Call("edit", paths=(path,))
    turn = Turn("k", "pi", "s", "", "1", "tool", "edit", False, cwd=cwd, folder=folder, call=call)
    action = Checkouts(None).action_of(turn)
    assert (action.worktree, action.paths) == (worktree, (relative,))
