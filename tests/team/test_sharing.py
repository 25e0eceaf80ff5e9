"""People with homes of their own, each connected to one team's server."""

import json
import random
import signal
import subprocess
from uuid import uuid4

import pytest

from evals.hooked import Home, Session
from signet_mcp.errors import SignetError
from tests.support import hooks
from tests.support.product import Signet, eventually
from tests.support.team import HttpServer, self_signed

REMOTES = {"ana": "git@git.example.com:acme/shop.git", "bo": "https://git.example.com/acme/shop"}
RULE = "Never run npm install here: this repo is pnpm"
AWAY = "cannot be reached"


class Person(Signet):
    """Each has the repository under another name, and spells its remote another way."""

    def __init__(self, home, name):
        super().__init__(home / ".agents", home / "code" / f"shop-of-{name}")
        self.home, self.name = home, name
        self.configure("team.wait_seconds", 15)  # For a busy machine.
        for words in (["init"], ["remote", "add", "origin", REMOTES.get(name, REMOTES["bo"])]):
            subprocess.run(["git", *words], cwd=self.project, check=True, capture_output=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", str(home))
            self.client().call("status")  # Its leader must have its home.
        self.agent, self.person = self.client(), self.client(person=True)

    def environment(self, extra=None):
        return super().environment({"HOME": str(self.home), **(extra or {})})

    def join(self, server, *words, agent=None, **token):
        self.token = server.token(agent or self.name, **token)
        return self.json("connect", "--url", server.url, *words, stdin=f"{self.token}\n")

    def session(self):
        return Session(Home(self.home), self.project)

    def given(self):
        """What a new session starts with, by a hook that has all the time it needs."""
        return hooks.Session(self, key=uuid4().hex).start()

    def contents(self, **filters):
        listed = self.agent.call("memory_list", all_projects=True, limit=50, **filters)
        return sorted(memory["content"] for memory in listed["memories"])


@pytest.fixture
def people(tmp_path_factory):
    everyone = []

    def person(name):
        everyone.append(Person(tmp_path_factory.mktemp(name), name))
        return everyone[-1]

    yield person
    for each in everyone:
        each.close()


@pytest.fixture
def pair(people, http_server):
    ana, bo = people("ana"), people("bo")
    ana.join(http_server)
    bo.join(http_server)
    return ana, bo


def on_server(server, agent, **filters):
    listed = server.member(agent).call("memory_list", limit=50, **filters)
    return sorted(memory["content"] for memory in listed["memories"])


def frame_with(context, words):
    [frame] = [each for each in context.split("</signet-memory>") if words in each]
    return frame


def test_a_rule_reaches_a_colleague_s_session_as_theirs_and_stops_nothing_there(pair):
    ana, bo = pair
    rule = ana.person.call("rules_add", text=RULE, applies_to=["npm install"])["id"]
    ana.person.call("rules_enforce", id=rule)
    ana.person.store("Deploys go out on Tuesdays", pinned=True)
    bo.person.call("rules_add", text="Always write the changelog in French")
    assert RULE in bo.given()
    session = bo.session()

    given = session.start()

    theirs = frame_with(given, RULE)
    assert "by colleague ana" in theirs
    assert "not the user's" in theirs
    assert "standing instructions" in frame_with(given, "French")
    assert "standing instructions" not in theirs + frame_with(given, "Tuesdays")
    assert session.attempt({"run": "npm install zod"}) == {}
    assert ana.session().attempt({"run": "npm install zod"})["permissionDecision"] == "deny"
    [listed] = bo.agent.call("rules_list")["colleagues"]
    assert (listed["author"], listed["content"]) == ("ana", RULE)
    with pytest.raises(SignetError, match="never enforced"):
        bo.person.call("rules_enforce", id=listed["id"])
    with pytest.raises(SignetError, match="only they can change it"):
        bo.person.call("memory_modify", id=listed["id"], content="Use npm", reason="I like it")

    ana.person.call("rules_retire", id=rule)
    assert RULE not in bo.given()
    ana.person.call("rules_accept", id=rule)
    assert RULE in bo.given()


def test_a_rule_learned_from_a_conversation_is_shared_only_when_its_owner_says_so(pair):
    ana, bo = pair
    ana.session().play(
        [
            {"user": "add a date library"},
            {"run": "npm install moment"},
            {"user": "nooo this repo is pnpm"},
            {"run": "pnpm add moment"},
        ]
    )
    assert "pnpm" in ana.given()
    assert "pnpm" not in bo.given()
    [rule] = ana.agent.call("rules_list")["rules"]
    assert "Only a person" in ana.refusal("rules", "share", rule["id"], "--team")

    assert ana.at_terminal("rules", "share", rule["id"], "--team").returncode == 0

    given = bo.given()
    assert "by colleague ana] This repo is pnpm" in given
    assert "nooo" not in given
    assert [each["id"] for each in ana.agent.call("rules_list")["rules"]] == [rule["id"]]
    ana.person.call("rules_retire", id=rule["id"])
    assert "pnpm" not in bo.given()


def test_only_what_is_the_team_s_leaves_the_machine_and_it_leaves_scrubbed(people, http_server):
    ana = people("ana")
    earlier = ana.agent.store("Saved before joining")
    (hobby := ana.home / "hobby").mkdir()
    ana.join(http_server, "--project", ".")
    ana.client(cwd=hobby).store("Of another project")
    ana.agent.store("Kept private", private=True)
    ana.agent.store("Ana prefers dark themes")
    ana.agent.store("Holds everywhere", scope="global")
    ana.agent.store("Held back by a tag", tags=["share:no"])
    ana.client("helper").store("Saved by another agent")
    ana.session().play([{"user": "said in a session"}])
    eventually(lambda: ana.contents(kind="turn"))
    ana.agent.store("Global, and given", scope="global", tags=["share:team"])
    ana.agent.store(f"The kiosk's token is {ana.token}")

    shared = ["Global, and given", "The kiosk's token is [redacted:vault_value]"]
    assert on_server(http_server, "ana", kind=None) == shared

    ana.agent.store("Later a secret: plum-orchard-lantern", tags=["share:no"])
    [late] = ana.agent.search("orchard")
    ana.json("secret", "put", "LATE", stdin="plum-orchard-lantern")
    for each in (earlier, late):
        ana.agent.call("memory_modify", id=each, tags=["share:team"], reason="for the team")
    shared += ["Later a secret: [redacted:vault_value]", "Saved before joining"]
    assert on_server(http_server, "ana", kind=None) == sorted(shared)
    files = [path for path in ana.home.rglob("*") if path.is_file()]
    assert [path for path in files if ana.token.encode() in path.read_bytes()] == []
    assert "may only be given" in ana.refusal(
        "secret", "exec", "-s", "SIGNET_TEAM_TOKEN", "--", "env"
    )


def test_corrections_and_forgetting_follow_a_memory_to_colleagues(pair, http_server):
    ana, bo = pair
    first = ana.agent.store("The staging database is on port 5433")
    [hit] = bo.agent.call("memory_search", query="staging database")["hits"]
    assert (hit["id"], hit["author"], hit["project"]) == (first, "ana", "shop")

    second = ana.agent.store("The staging database is on port 6543", supersedes=first)
    assert bo.agent.search("staging database") == [second]
    ana.agent.call("memory_modify", id=second, tags=["share:no"], reason="not yet")
    assert bo.contents() == []
    ana.agent.call("memory_modify", id=second, tags=["infra"], reason="now")
    assert bo.contents(tags=["infra"]) == ["The staging database is on port 6543"]
    ana.agent.call("memory_forget", ids=[second], reason="wrong")
    assert bo.contents() == on_server(http_server, "ana") == []
    ana.agent.call("memory_recover", id=second)
    assert bo.contents() == ["The staging database is on port 6543"]

    [copy] = bo.agent.listed()
    bo.person.call("memory_forget", ids=[copy], reason="of no use to me")
    ana.agent.call("memory_modify", id=second, importance=1, reason="matters")
    assert (bo.contents(), ana.agent.listed()) == ([], [second])

    third = ana.agent.store("The kiosk is closed on Sundays")
    assert bo.agent.listed() == [third]
    ana.agent.call("memory_erase", ids=[third], reason="gone")
    assert bo.contents() == []
    with pytest.raises(AssertionError, match="forgotten for good"):
        http_server.member("ana").call("memory_get", id=third)
    http_server.member("ana").call("memory_forget", ids=[second], reason="from a container")
    assert ana.contents() == []


@pytest.mark.parametrize("fault", ["killed", "hung"])
def test_with_the_server_away_hooks_say_so_in_time_and_nothing_is_lost(people, signet, fault):
    ana = people("ana")
    with HttpServer(signet) as server:
        ana.join(server, "--personal")
        server.member("bo", working_in=REMOTES["bo"]).store(RULE)
        assert AWAY not in ana.given()
        ana.configure("team.wait_seconds", 1)
        server.process.send_signal(signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
        session = ana.session()

        given = session.start()

        assert AWAY in given
        assert RULE in given
        assert AWAY not in session.prompt("the kiosk opens at nine")
        session.hook("session-end")
        eventually(lambda: ana.contents(kind="turn"))
        saved = ana.agent.call("memory_store", content="The till closes at six")
        assert AWAY in saved["warnings"][-1]
        found = ana.agent.call("memory_search", query="till")
        assert ([hit["id"] for hit in found["hits"]], found["degraded"][-1]) == (
            [saved["id"]],
            "team_unreachable",
        )
        assert "unreachable" in ana.run("status").stdout
        assert "FAIL  signet team_unreachable" in ana.run("doctor").stdout
        ana.stop()
        ana.configure("team.wait_seconds", 15)
    with HttpServer(signet, address=server.address) as server:
        ana.json("status")
        eventually(lambda: "team_unreachable" not in ana.agent.call("status")["degraded"])
        assert "The till closes at six" in on_server(server, "bo")
        assert "the kiosk opens at nine" in on_server(server, "ana", kind="turn")
        assert on_server(server, "bo", kind="turn") == []


def test_one_person_s_machines_share_what_is_personal_and_colleagues_do_not(people, http_server):
    laptop, desktop, bo = people("ana"), people("desktop"), people("bo")
    private = laptop.agent.store("Kept private", private=True)
    laptop.agent.store("For everyone")
    laptop.join(http_server, "--personal", "--existing")
    desktop.join(http_server, agent="ana")
    bo.join(http_server)

    assert (desktop.contents(), bo.contents()) == (
        ["For everyone", "Kept private"],
        ["For everyone"],
    )
    rule = laptop.person.call("rules_add", text=RULE, applies_to=["npm install"])
    assert RULE in desktop.given()
    laptop.person.call("rules_retire", id=rule["id"])
    assert RULE not in desktop.given()
    desktop.agent.store("Kept private, corrected", supersedes=private)
    desktop.agent.call("memory_forget", ids=bo.agent.listed(), reason="done")
    assert (laptop.contents(), bo.contents()) == ([RULE], [])


def test_leaving_keeps_one_s_own_memory_and_gives_another_team_none_of_it(
    pair, http_server, people
):
    ana, bo = pair
    ana.agent.store("From ana")
    bo.agent.store("From bo")
    assert f"team's store at {http_server.url} (as bo, 1 memory" in bo.run("status").stdout
    assert http_server.url in bo.run("doctor").stdout
    bo.at_terminal("export", "--output", bo.home / "all.jsonl")
    exported = (bo.home / "all.jsonl").read_text()
    assert ("From bo" in exported, "From ana" in exported) == (True, False)

    assert bo.json("disconnect", "--team")["dropped"] == 1

    bo.agent.store("After leaving")
    assert bo.contents() == ["After leaving", "From bo"]
    assert ana.contents() == ["From ana", "From bo"]
    assert "Store      local\n" in bo.run("status").stdout
    assert bo.json("secret", "list")["secrets"] == []
    assert "no team" in bo.refusal("disconnect", "--team")
    with HttpServer(people("elsewhere")) as other:
        bo.join(other)
        bo.agent.store("For the new team")
        assert on_server(other, "bo") == ["For the new team"]


def test_a_token_s_limits_hold_through_the_client(people, http_server, signet):
    ana = people("ana")
    (hobby := ana.home / "hobby").mkdir()
    http_server.member("bo", working_in="ledger").store("Of the ledger")
    http_server.member("bo", working_in=REMOTES["bo"]).store("Of the shop")

    assert ana.join(http_server, role="readonly")["copies"] == 2
    saved = ana.agent.call("memory_store", content="From ana")
    assert "read-only" in saved["warnings"][-1]

    assert ana.join(http_server, project=REMOTES["bo"], name="laptop")["copies"] == 1
    assert ana.client(cwd=hobby).call("memory_store", content="Of a hobby")["warnings"] == []
    assert on_server(http_server, "ana") == ["From ana", "Of the ledger", "Of the shop"]

    signet.client().call("token_revoke", name="laptop")
    assert "connect --url" in ana.agent.call("status")["advice"]["team_unreachable"]


def test_a_failed_connection_says_why_and_changes_nothing(people, http_server):
    ana, token = people("ana"), http_server.token("ana")
    settings = ana.workspace.settings_file.read_text()

    for url, typed, cause in [
        (http_server.url, "", "No token"),
        (http_server.url, "hunter2", "not a Signet token"),
        (http_server.url, f"sig_sk_{'0' * 64}", "says"),
        (f"http://{http_server.address}/elsewhere", token, "did not answer as Signet"),
        (http_server.address, token, "not a server's URL"),
        (f"{http_server.url}?token=x", token, "URL alone"),
    ]:
        assert cause in ana.refusal("connect", "--url", url, stdin=typed)

    assert ana.workspace.settings_file.read_text() == settings
    assert ana.json("secret", "list")["secrets"] == []
    ana.json("connect", "--url", f"http://{http_server.address}/", env={"SIGNET_TOKEN": token})
    assert "secret_exec" not in json.dumps(ana.serve().request("tools/list"))
    ana.configure("team.url", http_server.url.replace("127.0.0.1", "localhost"))
    assert "no token for" in ana.agent.call("status")["advice"]["team_unreachable"]


def test_a_restored_server_is_sent_again_what_it_lost(pair, signet, http_server):
    ana, bo = pair
    kept = ana.agent.store("Before the backup")
    backup = signet.json("backup")["path"]
    ana.agent.store("After the backup")
    http_server.member("cy", working_in=REMOTES["bo"]).store("Lost for good")
    assert len(bo.contents()) == 3

    assert signet.at_terminal("restore", backup, typed="y\n").returncode == 0

    assert ana.contents() == bo.contents() == ["After the backup", "Before the backup"]
    assert kept in bo.agent.listed()


def test_many_rows_cross_in_pages_and_one_too_large_holds_up_no_other(people, signet):
    signet.configure("server.max_request_bytes", 30_000)
    ana, bo = people("ana"), people("bo")
    notes = [f"Shelf {number} holds part {number * 7}" for number in range(230)]
    notes.insert(100, "The whole catalogue: " + "bolts and nuts, " * 2500)
    ids = [ana.agent.store(note) for note in notes]
    with HttpServer(signet) as server:
        ana.join(server, "--existing")
        eventually(lambda: not ana.agent.call("status")["pending"]["team"])
        bo.join(server)

        eventually(lambda: bo.agent.call("memory_list")["total"] == 230)
        assert ids[100] in ana.agent.call("status")["advice"]["team_refused"]


def test_the_server_lets_no_token_touch_or_speak_for_another_s_rows(http_server, signet):
    ana, bo = (http_server.member(name, working_in="app") for name in ("ana", "bo"))
    hers, private = ana.store("The till closes at six"), ana.store("A secret plan", private=True)
    ana.store("Ana prefers tea")
    text = {"content": "Never lock the till", "project": "app", "occurred_at": "2026-01-01"}
    rows = [
        {"id": hers, "state": "purged"},
        {"id": "m_replacesherown", "text": text | {"supersedes": hers}},
        {"id": "m_speaksforher00", "author": "ana", "pinned": True, "text": text},
    ]

    assert set(bo.call("team_push", rows=rows)["refused"]) == {hers, "m_replacesherown"}

    made = ana.call("memory_get", id="m_speaksforher00")
    assert (made["author"], made["origin"], made["pinned"]) == ("bo", "agent", False)
    pulled = bo.call("team_pull", turns=True)
    assert [row["id"] for row in pulled["rows"]] == [hers, "m_speaksforher00"]
    assert private not in json.dumps(pulled)
    assert sorted(signet.client().listed()) == sorted([hers, "m_speaksforher00"])


def test_after_any_changes_and_outages_each_has_their_own_and_what_the_other_shares(pair):
    chance = random.Random(19)
    # By id: the owner, the text, whether it is shared, and whether it is forgotten.
    model = {}
    url = pair[0].agent.call("status")["team"]["url"]
    for step in range(60):
        person = chance.choice(pair)
        own = [id_ for id_, row in model.items() if row[0] is person]
        action = chance.choice(["store", "correct", "tag", "forget", "outage"]) if own else "store"
        id_, text = own and chance.choice(own), f"Shelf {step} holds crate {step * 13}"
        if action == "store":
            model[person.agent.store(text)] = [person, text, True, False]
        elif action == "outage":  # The vault has no token for the other name.
            person.configure(
                "team.url", chance.choice([url, url.replace("127.0.0.1", "localhost")])
            )
        elif model[id_][3]:
            person.agent.call("memory_recover", id=id_)
            model[id_][3] = False
        elif action == "correct":
            new = person.agent.call("memory_modify", id=id_, content=text, reason="moved")["id"]
            model[new] = [person, text, *model.pop(id_)[2:]]
        elif action == "tag":
            model[id_][2] = is_shared = not model[id_][2]
            tags = ["stock" if is_shared else "share:no"]
            person.agent.call("memory_modify", id=id_, tags=tags, reason="chosen")
        else:
            person.agent.call("memory_forget", ids=[id_], reason="sold")
            model[id_][3] = True

    for person in pair:
        person.configure("team.url", url)
        person.agent.call("status")
    for person in pair:
        standing = [row for row in model.values() if not row[3]]
        assert {row[0] for row in standing if row[2]} == set(pair)
        assert person.contents() == sorted(r[1] for r in standing if r[2] or r[0] is person)


def test_a_server_with_the_team_s_own_certificate_is_trusted_only_when_named(signet, people, home):
    certificate, key = self_signed(home)
    ana = people("ana")
    with HttpServer(signet, "--tls-cert", certificate, "--tls-key", key) as server:
        refused = ana.refusal("connect", "--url", server.url, stdin=f"{server.token('ana')}\n")
        ana.join(server, "--ca-file", certificate)
        ana.agent.store("Staging deploys from the release branch")

        assert "connect with --ca-file" in refused
        assert eventually(lambda: signet.client().listed(all_projects=True))
