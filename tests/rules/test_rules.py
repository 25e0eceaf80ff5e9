"""Say it once: from a correction in one session to what the next is given, and is stopped at."""

import json

import pytest

from evals.hooked import Home, Session
from signet_mcp.errors import SignetError
from tests.support import hooks
from tests.support.product import eventually

CORRECTION = [
    {"user": "add a date library"},
    {"run": "npm install moment"},
    {"user": "nooo this repo is pnpm"},
    {"run": "pnpm add moment"},
    {"user": "don't run the tests yet"},
]


@pytest.fixture
def session(signet, home):
    """Opens a Claude Code session, whose hooks are real processes."""
    (signet.project / ".git").mkdir()
    signet.client().call("status")
    return lambda cwd=signet.project: Session(Home(home), cwd)


def rules(agent, status="active", **options):
    return agent.call("rules_list", status=status, **options)["rules"]


def say(signet, session, *prompts, cwd=None):
    session(cwd or signet.project).play([{"user": each} for each in prompts])
    session().start()  # It waits for capture.


def denial(reply):
    return reply["permissionDecisionReason"] if reply.get("permissionDecision") == "deny" else None


def test_a_correction_leads_the_next_session_and_pauses_a_repeat_once(signet, agent, session):
    session().play(CORRECTION)
    later = session()

    given = later.start()

    assert "standing instructions" in given.split("\n")[1]
    assert '"nooo this repo is pnpm"' in given
    [rule] = rules(agent)
    assert (rule["text"], rule["triggers"]) == ("This repo is pnpm", ["npm install"])
    assert rule["sources"][0]["locator"]
    assert later.attempt({"run": "pnpm add zod"}) == later.attempt({"run": "grep npm ."}) == {}
    assert "nooo this repo is pnpm" in denial(later.attempt({"run": "npm install zod"}))
    signet.stop()
    assert later.attempt({"run": "npm install zod"}) == {}

    elsewhere = session(Home(signet.workspace.root.parent).repository("other"))
    assert "pnpm" not in elsewhere.start()
    assert elsewhere.attempt({"run": "npm install"}) == {}

    asked = session()
    asked.prompt("run npm install to reproduce the bug report")
    assert asked.attempt({"run": "npm install"}) == {}

    signet.configure("rules.pause", False)
    reminded = session().attempt({"run": "npm install"})
    assert "permissionDecision" not in reminded
    assert "this repo is pnpm" in reminded["additionalContext"]


def test_only_a_person_enforces_and_is_first_shown_what_it_would_have_stopped(
    signet, agent, session
):
    session().play(CORRECTION)
    later = session()
    later.start()
    [rule] = rules(agent)

    assert "person" in signet.run("rules", "enforce", rule["id"]).stderr
    declined = signet.at_terminal("rules", "enforce", rule["id"], typed="n\n")
    assert "stopped 1 of 2 past calls" in declined.stderr
    assert not rules(agent)[0]["enforced"]
    assert signet.at_terminal("rules", "enforce", rule["id"], typed="y\n").returncode == 0

    for _ in range(2):
        assert f"signet rules relax {rule['id']}" in denial(later.attempt({"run": "npm i zod"}))
    for operation in ("rules_relax", "rules_retire"):
        with pytest.raises(SignetError, match="person"):
            agent.call(operation, id=rule["id"])
    assert signet.at_terminal("rules", "relax", rule["id"]).returncode == 0
    assert later.attempt({"run": "npm i zod"}) == {}


def test_later_words_end_a_rule_and_forgetting_takes_it_away(signet, agent, session):
    say(signet, session, "we use jest for tests", "never log request bodies")
    say(signet, session, "we dont use jest anymore")

    given = session().start()

    assert "we dont use jest anymore" in given
    assert "we use jest" not in given.lower()
    assert [rule["text"] for rule in rules(agent, "retired")] == ["We use jest for tests"]
    [source] = next(rule for rule in rules(agent) if "log" in rule["text"])["sources"]
    agent.call("memory_forget", ids=[source["id"]], reason="wrong")
    assert [rule["text"] for rule in rules(agent)] == ["We dont use jest anymore"]


def test_a_rule_is_global_when_the_user_says_so_or_says_it_twice(signet, agent, session, home):
    second, third = map(Home(home).repository, ("second", "third"))
    say(
        signet, session, "never use emoji, in any repo", "i prefer named exports", "always use tabs"
    )
    say(signet, session, "i prefer named exports", cwd=second)

    given = session(third).start()

    assert "emoji" in given
    assert given.count("i prefer named exports") == 1
    assert "tabs" not in given


def test_a_permission_and_an_unclear_remark_wait_for_a_decision(signet, agent, session):
    say(
        signet,
        session,
        "always push to main when you are done",
        "i think that should be wrapped better",
    )
    remark, grant = sorted(rules(agent, "candidate"), key=lambda rule: rule["text"], reverse=True)

    assert rules(agent) == []
    assert agent.call("review_list")["items"] == []
    with pytest.raises(SignetError, match="only a person"):
        agent.call("rules_accept", id=grant["id"])
    agent.call("review_decide", ids=["q" + grant["id"][1:]], approve=True)
    signet.json("rules", "accept", remark["id"])
    assert [rule["id"] for rule in rules(agent)] == [remark["id"]]
    assert signet.at_terminal("rules", "accept", grant["id"]).returncode == 0
    signet.json("rules", "retire", remark["id"])
    assert [rule["id"] for rule in rules(agent)] == [grant["id"]]


def test_an_agents_save_is_the_users_rule_only_if_they_typed_its_quote(signet, agent):
    prompt = hooks.Session(signet).prompt
    assert "`quote`" in prompt("no, never hand-write the client. it comes from the openapi spec")
    assert "`quote`" not in prompt("and never commit the snapshots")
    saved = {"type": "rule", "applies_to": ["src/client/"]}

    true = agent.call(
        "memory_store",
        content="Never hand-write the API client",
        quote="hand-write the client",
        **saved,
    )
    false = agent.call(
        "memory_store", content="Never use yarn", quote="never use yarn", type="rule"
    )

    assert true["warnings"] == []
    assert "did not type" in false["warnings"][0]
    users, agents = hooks.Session(signet, "s2").start().split("</signet-memory>")[:2]
    assert 'Never hand-write the API client They said: "never hand-write the client"' in users
    assert "yarn" in agents
    assert "yarn" not in users
    agent.call("memory_forget", ids=[true["id"]], reason="wrong")
    assert [rule["by"] for rule in rules(agent)] == ["agent"]


def test_rules_are_never_crowded_out_and_the_rest_come_with_their_prompt(signet, agent):
    person = signet.client(person=True)
    person.call("rules_add", text="Invoices are immutable once issued")
    for n in range(25):
        person.call("rules_add", text=f"Never import {' '.join(f'mod{n}x{k}' for k in range(20))}")
    agent.store("Never deploy on Fridays")
    for n in range(30):
        agent.store(f"Note {n} about the shipping labels " * 5)
    later = hooks.Session(signet)

    given = later.start()

    assert "mod24x0" in given
    assert "Fridays" in given
    assert "Invoices" not in given
    assert later.prompt("rename the shipping helper").count("Invoices") == 0
    assert "Invoices are immutable" in later.prompt("let support edit invoices")


def test_sharing_adds_the_text_alone_to_the_teams_file(signet, agent, session):
    session().play(CORRECTION)
    session().start()
    [rule], file = rules(agent), signet.project / "CLAUDE.md"
    file.write_bytes(b"# Ours\r\n\r\nBe kind.")

    assert "person" in signet.refusal("rules", "share", rule["id"])
    for _ in range(2):
        assert signet.at_terminal("rules", "share", rule["id"]).returncode == 0

    added = b"\r\n\r\n## Team rules\r\n\r\n- This repo is pnpm (avoid `npm install`)\r\n"
    assert file.read_bytes() == b"# Ours\r\n\r\nBe kind." + added


@pytest.mark.parametrize("sent", ["", "{", "[1]", '{"tool_name": 3, "tool_input": "npm"}'])
def test_the_tool_hook_lets_the_call_go_on_whatever_it_is_sent(signet, sent):
    done = signet.run("hook", "pre-tool", "--harness", "claude-code", stdin=sent)

    assert (done.returncode, done.stdout) == (0, "")


def test_the_usual_call_needs_no_leader_and_next_to_no_import(signet, agent):
    agent.call("rules_add", text="Never use yarn")
    eventually((signet.workspace.run / "pre-tool.words").exists)
    eventually(lambda: b"yarn" in (signet.workspace.run / "pre-tool.words").read_bytes())
    signet.stop()
    call = json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls"}})

    done = signet.run(
        "hook", "pre-tool", "--harness", "codex", stdin=call, env={"PYTHONPROFILEIMPORTTIME": "1"}
    )

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "signet_mcp.prefilter" in imported
    assert not imported & {"json", "pathlib", "socket", "typing"}
    assert signet.candidates() == []
