"""Knowing the code: a file's history, and memories of code that is gone."""

from tests.support.hooks import Session
from tests.support.product import eventually
from tests.support.work import Work, commit, git

OLD, NEW = "src/db/engine.py", "src/ledger/db/engine.py"
CODE = "def open_pool():\n    return 'a pool of connections'\n"


def test_a_files_history_crosses_worktrees_and_renames(signet, agent, repository, worktree):
    key = "ghp_" + "a1B2" * 9
    commit(repository, f"Add the engine\n\nTested with {key}", code=(OLD, CODE))
    first = Work(signet, worktree, days_ago=3).user("Pool the database connections").edit(OLD)
    first.reply("They are pooled, ten at most.").user("Now document the API").edit("API.md")
    first.reply("Documented.").end()
    (repository / "src/ledger").mkdir()
    git(repository, "mv", "src/db", "src/ledger/db")
    moved = commit(repository, "Move into a package")
    second = Work(signet).user("Move the code into a package").run("git mv src/db src/ledger/db")
    second.run("git commit -m Move", f"[main {moved}] Move into a package").end()
    Work(signet).user("Rework the cache").edit("src/cache/engine.py").end()
    memory = agent.store("db/engine.py was slow to import in March")
    agent.store("cache/engine.py is slow")
    agent.store("Never edit the ledger by hand", applies_to=["src/ledger/**"])

    history = signet.json("why", NEW)

    assert [each["session_key"] for each in history["sessions"]] == [second.key, first.key]
    assert history["sessions"][1]["goal"] == "Pool the database connections"
    assert history["sessions"][1]["reported"] == "They are pooled, ten at most."
    assert history["earlier_paths"] == [OLD]
    assert [each["message"][:14] for each in history["commits"]] == [
        "Move into a pa",
        "Add the engine",
    ]
    assert key not in str(history)
    assert [each["id"] for each in history["memories"]] == [memory]
    assert [each["text"] for each in history["rules"]] == ["Never edit the ledger by hand"]
    assert agent.call("file_history", path=str(repository / NEW)) == history
    assert signet.json("why", "db/engine.py", cwd=repository / "src/ledger") == history
    assert (
        agent.call("file_history", path=str(worktree / OLD))["sessions"][0]["branch"] == "refunds"
    )
    assert "Check the path" in signet.run("why", "nothing.py").stdout
    assert "not a file in a repository" in signet.refusal("why", repository.parent / "x.py")
    assert "Pool the database" in Session(signet).prompt(f"what touched {OLD}?")


def test_a_memory_of_code_that_is_gone_is_marked_and_demoted(signet, agent, repository):
    commit(repository, "Add", one=(OLD, CODE), two=("src/pool.py", "def close_pool(): ...\n"))
    sound = agent.store("Connections are tuned in src/pool.py, with close_pool")
    by_path = agent.store(f"Connections are tuned in {OLD}")
    by_name = agent.store("Connections are tuned with open_pool()")
    plan = agent.store("Sharding will go in src/shards.py, as pick_shard")
    record = agent.store(f"We deleted {OLD} in March")
    agent.store("Always warm up open_pool first", applies_to=["pytest"])
    git(repository, "rm", "-q", OLD)
    commit(repository, "Drop the engine")

    def missing(memory):
        return agent.call("memory_get", id=memory).get("missing")

    signet.stop()  # A new leader checks at once.
    assert eventually(lambda: missing(by_path)) == [OLD]
    assert eventually(lambda: missing(by_name)) == ["open_pool"]
    assert not any(map(missing, (sound, plan, record)))
    first, *rest = agent.search("connections are tuned")
    assert first == sound and {by_path, by_name} <= set(rest)
    assert "no longer has" in signet.run("recall", "connections are tuned").stdout
    given = Session(signet).start()
    assert f"no longer has {OLD}] Connections" in given
    assert "no longer has open_pool] Always warm up" in given
    assert given.index(sound) < given.index(by_path)
