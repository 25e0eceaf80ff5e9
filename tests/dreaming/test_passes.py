import os
import signal

from tests.capture.chats import say
from tests.dreaming.dreams import believed, dream, import_turns, passes, pending
from tests.knowledge.beliefs import proposals
from tests.support.hooks import Session
from tests.support.product import eventually


def fact(value, entity="billing-api", claim="database"):
    return {"entity": entity, "aspect": "storage", "claim": claim, "value": value}


def test_the_command_previews_dreams_once_and_keeps_a_record(signet, agent):
    source = agent.store("We use pnpm for installs.")
    agent.store("Lunch was good.")

    preview = signet.json("dream", "--dry-run")
    assert preview["claims"] == ["app / stack / installs: pnpm (applied)"]
    assert (pending(agent), believed(agent, "app")) == (2, [])

    dreamt = signet.json("dream")
    assert [dreamt[name] for name in ("read", "applied", "tokens", "pending")] == [2, 1, 0, 0]
    assert believed(agent, "app") == [("installs", "pnpm")]
    assert dream(agent)["read"] == 0
    [record] = signet.json("dream", "--log")["passes"]
    assert source in record["evidence"] and len(record["written"]) == 1
    assert signet.json("dream", "--rebuild")["claims"] == 1


def test_structured_facts_replace_their_key_and_spare_its_siblings(agent):
    agent.store("First notes", structured=[fact("MySQL"), fact("Redis", claim="cache")])
    agent.store("Later notes", structured=[fact("PostgreSQL"), fact("SQLite")])
    dream(agent)
    assert believed(agent, "billing-api") == [
        ("cache", "Redis"),
        ("database", "PostgreSQL"),
        ("database", "SQLite"),
    ]


def test_a_change_replaces_what_it_names_across_passes_and_within_one(agent):
    agent.store("We use Jest for tests. We use ESLint. billing-api runs on PostgreSQL 14.")
    dream(agent)
    agent.store("We switched from Jest to Mocha. billing-api now runs on PostgreSQL 16.")
    agent.store("We replaced Mocha with Vitest. billing-api uses Redis.")
    dream(agent)
    assert believed(agent, "app") == [("tests", "Vitest"), ("uses", "ESLint")]
    assert believed(agent, "billing-api") == [("uses", "PostgreSQL 16"), ("uses", "Redis")]


def test_only_the_users_own_turns_are_read_and_each_project_keeps_its_own(signet, agent, home):
    (home / "other").mkdir()
    other = signet.client(cwd=home / "other")
    import_turns(agent, home, ("user", "I prefer tabs."), ("assistant", "I prefer spaces."))
    other.store("I prefer Emacs.")
    agent.store("I prefer Vim.")
    assert dream(agent)["read"] == 3
    assert believed(agent, "user") == [("prefers", "Vim"), ("prefers", "tabs")]
    assert believed(other, "user") == [("prefers", "Emacs")]


def test_what_was_forgotten_as_the_cursor_passed_is_read_once_recovered(agent):
    source = agent.store("We use Terraform for infrastructure.")
    agent.store("We use pnpm for installs.")
    agent.call("memory_forget", ids=[source], reason="wrong")
    dream(agent)
    assert believed(agent, "app") == [("installs", "pnpm")]
    agent.call("memory_recover", id=source)
    assert dream(agent)["read"] == 1
    assert ("infrastructure", "Terraform") in believed(agent, "app")


def test_a_long_save_is_read_to_its_end(agent):
    agent.store("Nothing much happened in this paragraph.\n" * 2500 + "We use Bazel for builds.")
    assert dream(agent)["pending"] == 0
    assert believed(agent, "app") == [("builds", "Bazel")]


def test_a_hygiene_pass_asks_a_person_about_lookalike_entities_once(agent):
    agent.store(
        "Notes", structured=[fact("MySQL", "billing service"), fact("x1", "service billing")]
    )
    assert dream(agent)["proposed"] == 1
    agent.store("We use pnpm for installs.")
    dream(agent)
    assert len(proposals(agent)) == 1
    assert [record["kind"] for record in passes(agent)] == ["content", "hygiene", "content"]
    assert agent.call("attention_list")["flags"] == []


def test_a_new_leader_waits_but_a_sessions_end_starts_a_pass(signet, agent, home):
    transcript = home / "s1.jsonl"
    say(transcript, signet.project, "From now on, write commit messages in German.")
    agent.store("We use pnpm for installs.", structured=[fact("MySQL")])
    assert pending(agent) == 1 and passes(agent) == []
    Session(signet).hook("session-end", transcript=str(transcript))
    [(_, value)] = eventually(lambda: believed(agent, "app"))
    assert value == "write commit messages in German"


def test_passes_come_on_a_timer_unless_turned_off(signet, agent):
    signet.configure("dreaming.interval_seconds", 0.01)
    signet.configure("dreaming.background", False)
    agent.store("Notes", structured=[fact("MySQL")])
    assert pending(agent) == 1
    signet.configure("dreaming.background", True)
    assert eventually(lambda: believed(agent, "billing-api")) == [("database", "MySQL")]


def test_a_killed_pass_loses_nothing_and_repeats_nothing(signet, agent, home):
    import_turns(agent, home, *(("user", f"We use tool{n}x for job{n}.") for n in range(250)))
    leader = agent.call("status")["leader"]["pid"]
    signet.configure("dreaming.interval_seconds", 0.01)
    agent.store("Notes", structured=[fact("MySQL")])
    eventually(lambda: agent.call("status")["counts"]["claim"])
    os.kill(leader, signal.SIGKILL)
    assert dream(agent)["pending"] == 0
    rebuilt = agent.call("knowledge_rebuild")
    assert (rebuilt["claims"], rebuilt["entries"]) == (251, 501)  # Each turn is a rule too.


def test_frozen_memory_is_not_dreamt_over(signet, agent):
    agent.store("We use pnpm for installs.")
    signet.configure("frozen", True)
    assert "frozen" in signet.refusal("dream")
    assert pending(agent) == 1
