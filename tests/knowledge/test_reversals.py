"""What the user takes back, typed or saved, is no longer given as fact."""

import pytest

from tests.knowledge.beliefs import claims, proposals, turn
from tests.support.hooks import Session, text_of
from tests.support.product import eventually

WORDINGS = [
    "actually we moved to vitest",
    "we dont use jest anymore",
    "replaced jest with vitest",
    "jest is gone, use vitest",
    "we switched to vitest",
    "no, we use vitest for tests",
]


def hits(agent, query, **options):
    return agent.call("memory_search", query=query, **options)["hits"]


def notes(agent, query, **options):
    return {hit["id"]: hit.get("outdated") for hit in hits(agent, query, **options)}


def believed(agent, project):
    return sorted({each["value"] for each in claims(agent, project, project=project)})


def test_each_wording_ends_the_old_claim_and_no_other(signet, agent):
    for number, wording in enumerate(WORDINGS):
        for text in ("we use jest for tests", "we use pnpm for packages", wording):
            agent.store(text, project=f"app{number}")
    agent.store("we use jest for tests", project="untouched")
    signet.run("dream")
    for number, wording in enumerate(WORDINGS):
        newer = wording if "jest" in wording else "vitest"
        assert believed(agent, f"app{number}") == sorted(["pnpm", newer])
    assert believed(agent, "untouched") == ["jest"]


def test_a_reversed_memory_leaves_context_and_ranks_below_its_reversal(signet, agent):
    queue = agent.store("The job queue is procrastinate")
    port = agent.store("staging db is on port 6432", scope="global")
    agent.store("prod db is on port 5432", scope="global")
    saved = agent.call("memory_store", content="Replaced procrastinate with arq")
    moved = agent.store("staging db moved to 7432", scope="global")
    assert [each["id"] for each in saved["similar"]] == [queue]

    first, second, *_ = hits(agent, "what job queue do we use?")
    assert (first["id"], second["id"]) == (saved["id"], queue)
    assert second["outdated"] == f'later said: "Replaced procrastinate with arq" ({saved["id"]})'
    found = agent.search("which port is the staging db on?")
    assert found.index(moved) < found.index(port)
    start = Session(signet).start()
    assert [word in start for word in ("6432", "job queue", "7432", "5432")] == [0, 0, 1, 1]
    path = signet.workspace.root / "MEMORY.md"
    eventually(lambda: "7432" in text_of(path))
    assert "6432" not in text_of(path)

    signet.stop()
    agent = signet.client()
    assert agent.call("memory_get", id=port)["outdated"]
    agent.call("memory_forget", ids=[moved], reason="it never moved")
    assert not agent.call("memory_get", id=port).get("outdated")


def test_typed_words_reverse_in_any_order_of_arrival_and_an_assistants_do_not(agent, tmp_path):
    turn(agent, tmp_path, "so Exq is history, port the mailer", when="2026-03-05T09:00:00Z")
    turn(agent, tmp_path, "Twilio is gone.", "assistant", when="2026-03-05T09:00:00Z")
    jobs = turn(agent, tmp_path, "hi. background jobs run on Exq")
    texts = turn(agent, tmp_path, "text messages go through Twilio")
    again = turn(agent, tmp_path, "the cron runs on Exq", when="2026-03-09T09:00:00Z")
    found = notes(agent, "Exq Twilio")
    assert found[jobs].startswith('later said: "so Exq is history')
    assert (found[texts], found[again]) == (None, None)


@pytest.mark.parametrize("protection", ["pinned", "confirmed"])
def test_only_a_person_reverses_what_is_pinned_or_confirmed(signet, agent, person, protection):
    writer = agent if protection == "pinned" else person
    old = writer.store("we use jest for tests", project="app", pinned=protection == "pinned")
    agent.store("we dont use jest anymore", project="app")
    signet.run("dream")
    assert believed(agent, "app") == ["jest"]
    assert notes(agent, "jest", project="app")[old] is None
    [waiting] = proposals(person)
    person.call("review_decide", ids=[waiting["id"]], approve=True)
    assert believed(agent, "app") == ["we dont use jest anymore"]
    assert notes(agent, "jest", project="app")[old].startswith("later said")


def test_a_supersedes_that_meets_a_duplicate_says_what_it_retired(signet, agent):
    old, kept = agent.store("Deploys go out on Fridays"), agent.store("Nobody deploys by hand")
    reply = agent.call("memory_store", content="Nobody deploys by hand", supersedes=old)
    assert (reply["status"], reply["id"], reply["supersedes"]) == ("duplicate", kept, old)


@pytest.mark.parametrize("wording", WORDINGS[:2])
def test_a_typed_reversal_reaches_start_and_prompt_context(signet, agent, tmp_path, wording):
    for day, text in enumerate(["we use jest for tests", "we use pnpm for packages", wording], 1):
        turn(agent, tmp_path, text, when=f"2026-03-0{day}T09:00:00Z")
    signet.run("dream")
    session = Session(signet)
    given = session.start() + session.prompt("which runner do we use for tests, jest?")
    assert "pnpm" in given
    assert wording in given or "vitest" in given
    assert "jest" not in given.replace(wording, "")
