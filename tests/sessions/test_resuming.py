"""Picking up work: at the start, after a compaction, from a handoff, and when asked."""

import itertools
from datetime import UTC, datetime, timedelta

from tests.support.hooks import Session
from tests.support.work import Work, commit, git

_KEYS = itertools.count()


def later(signet, cwd=None, harness="claude-code"):
    return Session(signet, f"later-{next(_KEYS)}", harness, cwd=cwd)


def half_done_refunds(signet, cwd=None, **options):
    work = Work(signet, cwd, **options)
    work.user("Add partial refunds to the payments API, but don't run the migration yet. ")
    work.todos(done=["Refund model"], left=["Idempotency keys"]).edit("src/refunds.py")
    work.fail("pytest tests/test_refunds.py", "E   KeyError: 'refund_total'\n1 failed")
    return work.reply("Let me look at that.").reply("The model is in. The endpoint is left to do.")


def test_a_worktree_gets_its_own_unfinished_work_whatever_was_asked_elsewhere(
    signet, agent, worktree
):
    half_done_refunds(signet, worktree).user("ok, bye").end()
    for folder in (signet.project, worktree):
        asked = Work(signet, folder).user("how do I send a header with curl?")
        asked.reply("Use the -H option.").end()

    given = later(signet, worktree, "codex").start()

    for wanted in (
        "Goal: Add partial refunds to the payments API\n",
        "Last result: The model is in. The endpoint is left to do.",
        "Still failing: `pytest tests/test_refunds.py`: E KeyError: 'refund_total'",
        "Open todos: Idempotency keys\n",
        "Changed: src/refunds.py",
    ):
        assert wanted in given
    assert not any(each in given for each in ("curl", "migration", "Let me", "Refund model"))
    assert len(given.encode()) < 1000
    assert later(signet).start() == ""
    [recorded] = agent.call("context_injections")["injections"]
    assert (recorded["content"], recorded["exact"]) == (given, True)

    [goal] = agent.search("partial refunds payments API", kind="turn", limit=1)
    agent.call("memory_forget", ids=[goal], reason="private")
    again = later(signet, worktree).start()
    assert "partial refunds" not in again and "Idempotency keys" in again


def test_the_last_result_is_no_sign_off_and_lasts_until_that_work_is_finished(signet, repository):
    work = Work(signet).user("port the billing tests to pytest").edit("tests/test_billing.py")
    work.reply("Ported 14 of 16; two still fail.").user("thx").reply("You're welcome!").end()
    typo = Work(signet).user("fix the typo in the readme").edit("README.md")
    typo.run("git commit -am typo", "[main 1a2b3c4] typo").reply("Committed.").end()

    given = later(signet).start()
    assert "Ported 14 of 16; two still fail." in given
    assert "welcome" not in given and "typo" not in given

    Work(signet).user("continue").edit("tests/conftest.py").reply("One still fails.").end()
    given = later(signet).start()
    assert "Goal: port the billing tests" in given and "One still fails." in given

    Work(signet).user("continue").edit("tests/conftest.py").reply("All 16 pass.").end()
    assert later(signet).start() == ""


def test_after_a_compaction_a_session_gets_its_own_task_and_constraints(signet, repository):
    Work(signet, days_ago=1).user("Speed up the CSV export").edit("export.py").end()
    work = half_done_refunds(signet)
    assert "CSV export" in work.hooks.start()
    work.user("refunds over 500 euros need a manager's approval, keep the old endpoint")
    work.reply("Understood.").user("ok thanks").user("what does this regex do?").reply("Dates.")
    work.end("pre-compaction")

    given = work.hooks.start("compact")

    for wanted in ("partial refunds", "run the migration yet", "keep the old endpoint"):
        assert wanted in given
    assert "Open todos: Idempotency keys" in given
    assert not any(each in given for each in ("CSV", "regex", "thanks"))


def test_a_handoff_ends_when_its_branch_is_merged_or_squashed(signet, repository, worktree):
    signet.client(cwd=worktree).store("Next: idempotency keys for refunds", type="handoff")
    assert "idempotency" in later(signet, worktree).start()  # Nothing is committed on it yet.
    commit(worktree, "Add refunds", code=("refunds.py", "pass\n"))
    assert "on another branch] Next: idempotency" in later(signet).start()

    git(repository, "merge", "refunds")
    assert later(signet).start() == later(signet, worktree).start() == ""

    git(worktree, "switch", "-c", "invoices")
    commit(worktree, "Add invoices", code=("invoices.py", "pass\n"))
    signet.client(cwd=worktree).store("Next: number the invoices", type="handoff")
    assert "invoices" in later(signet).start()
    git(repository, "merge", "--squash", "invoices")
    git(repository, "commit", "-m", "Invoices")
    assert later(signet).start() == ""


def test_a_handoff_ends_when_its_work_is_done(signet, agent, repository):
    agent.store("Next: add idempotency keys to src/refunds.py.", type="handoff")
    Work(signet).user("fix the readme's badge").edit("README.md").reply("Fixed.").end()
    assert "idempotency" in later(signet).start()

    Work(signet).user("add the idempotency keys").edit("src/refunds.py").reply("Done.").end()
    assert later(signet).start() == ""


def test_rules_lead_however_many_notes_are_newer(signet, agent):
    rules = [f"Never deploy service {name} on a Friday" for name in ("ant", "bee", "cod")]
    for rule in rules:
        agent.store(rule, type="rule")
    for number in range(70):
        agent.store(f"Meeting note {number}: the quarterly figures were discussed at length")

    given = later(signet).start()
    assert all(given.index(rule) < given.index("Meeting note") for rule in rules)


def test_what_was_done_yesterday(signet, agent, repository, worktree):
    Work(signet, days_ago=5).user("Speed up the CSV export").reply("It takes 2 s now.").end()
    work = half_done_refunds(signet, worktree, days_ago=1).end()
    Work(signet).user("Rename the logger").edit("log.py").reply("Done.").end()

    given = later(signet).prompt("what did we do yesterday?")
    assert "Add partial refunds to the payments API → The model is in." in given
    assert "CSV" not in given and "logger" not in given

    day = (datetime.now(UTC) - timedelta(days=1)).date().isoformat()
    [listed] = agent.call("session_list", since=day, until=day)["sessions"]
    assert [listed] == agent.call("session_list", branch="refunds")["sessions"]
    assert (listed["session_key"], listed["harness"]) == (work.key, "claude-code")
    assert (listed["branch"], listed["status"]) == ("refunds", "open")
    goals = [each["goal"] for each in signet.json("sessions")["sessions"]]
    assert goals == ["Rename the logger", listed["goal"], "Speed up the CSV export"]

    [hit, *_] = signet.json("sessions", "partial refunds")["sessions"]
    digest = signet.json("sessions", "--key", hit["session_key"])
    assert (digest["files"], digest["todos"]) == (["src/refunds.py"], ["Idempotency keys"])
    assert digest == agent.call("session_get", session_key=digest["last_turn"])
    assert "partial refunds" in agent.call("memory_get", id=digest["first_turn"])["content"]
    assert "signet sessions" in signet.refusal("sessions", "--key", "no-such-session")
    assert "--branch" in signet.run("sessions", "refunds", "--branch", "main").stderr
    assert signet.client("scout").call("session_list")["sessions"] == []

    signet.configure("context.prompt_recall", "off")
    assert later(signet).prompt("what did we do yesterday?") == ""


def test_what_was_already_tried(signet, agent, repository):
    flake, test = "E   AssertionError: assert 1 == 2", "pytest tests/test_webhook.py"
    first = Work(signet, days_ago=3).user("the webhook test is flaky, fix it").fail(test, flake)
    first.reply("Let me raise the timeout to 30 s.").edit("tests/test_webhook.py").fail(test, flake)
    first.reply("I froze the clock with freezegun, but that didn't help.").end()
    second = Work(signet, days_ago=2).user("webhook test flaked again").edit("queue.py")
    second.reply("I added a retry around the queue drain.").user("still flaky on CI").end()
    other = Work(signet).user("fix the flaky login test").edit("login.py")
    other.reply("I tried a longer sleep, with no luck.").end()

    given = later(signet).prompt("what did we already try for the flaky webhook test?")

    tried = given.partition("## Already tried")[2].partition("##")[0]
    assert tried.index("timeout") < tried.index("freezegun") < tried.index("retry")
    assert "sleep" not in tried
    assert len(agent.call("session_get", session_key=first.key)["attempts"]) == 2
