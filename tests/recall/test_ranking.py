"""Each lever of the ranking, by keywords alone unless the test asks for the model."""

import json
import zlib

import numpy as np
import pytest

from tests.capture.chats import import_files, neutral
from tests.support.embedding_server import embedding_server
from tests.support.product import eventually


@pytest.fixture
def converse(agent, tmp_path):
    def converse(*sessions):
        path = tmp_path / "sessions.jsonl"
        path.write_text("".join(f"{json.dumps(session)}\n" for session in sessions))
        import_files(agent, path)

    return converse


def hits(agent, query, **arguments):
    return agent.call("memory_search", query=query, **arguments)["hits"]


def contents(agent, query, **arguments):
    return [hit["content"] for hit in hits(agent, query, **arguments)]


def keys(agent, query, **arguments):
    found = agent.call("session_search", query=query, **arguments)
    return [session["session_key"] for session in found["sessions"]]


def embedded(agent):
    eventually(lambda: not agent.call("memory_search", query="ready")["degraded"])


def test_an_answer_is_found_by_the_words_of_its_question_past_tool_calls(agent, converse):
    session = neutral("a", "Which library renders invoices?", "WeasyPrint, as of today.", "Lunch.")
    session["messages"][1:1] = [{"role": "tool", "content": f"Bash: ls {n}"} for n in range(4)]
    converse(session, neutral("b", "Unrelated."))
    assert set(contents(agent, "invoice library")) == {
        "Which library renders invoices?",
        "WeasyPrint, as of today.",
    }


def test_context_comes_from_the_same_session_even_when_sessions_interleave(agent, converse):
    converse(neutral("a", "Where is the kiln?"))
    converse(neutral("b", "In another session."))
    converse(neutral("a", "Where is the kiln?", "In the shed."))
    assert set(contents(agent, "kiln")) == {"Where is the kiln?", "In the shed."}


def test_the_speaker_that_a_query_names_comes_first(agent, converse):
    messages = [
        {"role": "user", "name": name, "content": f"My editor is {editor}."}
        for name, editor in (("Ana", "Helix"), ("Will", "Emacs"), ("Bo", "Zed"))
    ]
    converse(*({"session_key": each["name"], "messages": [each]} for each in messages))
    assert contents(agent, "what is ana's editor")[0] == "My editor is Helix."
    assert contents(agent, "Which editor does Will use?")[0] == "My editor is Emacs."
    assert contents(agent, "which editor will do")[0] == "My editor is Zed."


def test_a_named_date_counts_from_now_and_can_be_the_whole_query(agent, converse):
    days = {"march": "2026-03-10", "april": "2026-04-14", "may": "2026-05-12"}
    converse(
        *(
            neutral(key, f"Tuned the cache, round {key[::-1]}.", timestamp=day)
            for key, day in days.items()
        )
    )
    assert keys(agent, "cache tuning last Tuesday", now="2026-04-16")[0] == "april"
    assert keys(agent, "cache tuning in March", now="2026-06-01")[0] == "march"
    assert keys(agent, "what did we do yesterday?", now="2026-04-15T10:00") == ["april"]


def test_an_explicit_save_is_not_crowded_out_by_chatter(agent, converse):
    saved = agent.store("The gateway timeout is thirty seconds, as agreed with the platform team.")
    converse(*(neutral(f"s{n}", f"gateway timeout {n}") for n in range(300)))
    assert agent.search("gateway timeout")[0] == saved


def test_a_newer_statement_passes_an_older_one_but_not_one_about_something_else(signet, agent):
    old = agent.store("Staging database port: 5432", occurred_at="2026-01-01")
    new = agent.store(
        "The staging database port is now 6543, behind a pooler", occurred_at="2026-01-02"
    )
    other = agent.store("Staging cache port: 6380", occurred_at="2026-01-03")
    assert agent.search("staging database port") == [new, old, other]
    assert agent.search("original staging database port")[0] == old
    signet.configure("ranking.newer", 0)
    assert agent.search("staging database port")[0] == old


def test_hints_tags_and_feedback_count(agent):
    hinted = agent.store("Run make seed.", hints=["How do I get sample data?"])
    tagged = agent.store("Pages follow the rota.", tags=["oncall"])
    assert [(hit["id"], hit["content"]) for hit in hits(agent, "sample data")] == [
        (hinted, "Run make seed.")
    ]
    assert agent.search("who is oncall?") == [tagged]
    first, second = agent.store("Lint with flake8"), agent.store("Lint with pylint")
    assert agent.search("lint") == [second, first]
    agent.call("memory_feedback", ratings={second: -1})
    assert agent.search("lint") == [first, second]


def test_a_long_text_is_one_hit_that_shows_the_passage_that_matched(agent):
    filler = "Nothing of note happened in this paragraph at all.\n\n" * 200
    agent.store(f"{filler}The quokka cluster lives in Perth.\n\n{filler}")
    [hit] = hits(agent, "quokka cluster")
    assert "quokka cluster" in hit["content"]
    assert hit["truncated"]


def test_the_error_that_ends_a_very_long_query_is_still_read(agent):
    wanted = agent.store("QuotaExceededError means the tenant is over its plan.")
    agent.store("The tenant list is cached.")
    trace = "".join(f'  File "/srv/mod{n}.py", line {n}, in call{n}\n' for n in range(1200))
    assert agent.search(f"Traceback:\n{trace}QuotaExceededError: tenant")[0] == wanted


def test_what_a_caller_cannot_see_does_not_move_its_scores(signet, agent):
    agent.store("The walrus service is in Go", occurred_at="2026-01-01")
    agent.store("The otter service is in Rust", occurred_at="2026-01-01")
    before = hits(agent, "walrus service", now="2026-02-01")
    stranger = signet.client("stranger")
    for number in range(5):
        stranger.store(f"walrus walrus {number}", private=True)
    assert len(before) == 2
    assert hits(agent, "walrus service", now="2026-02-01") == before


def test_explain_shows_points_that_add_up_to_the_order(signet, agent):
    agent.store("Deploys go through Argo")
    agent.store("Deploys pause on Fridays")
    explained = signet.json("recall", "argo deploys", "--explain")["hits"]
    best, second = (sum(hit["points"].values()) for hit in explained)
    assert best > second
    assert 1 > explained[0]["score"] > explained[1]["score"] > 0
    assert "points: words +" in signet.run("recall", "argo deploys", "--explain").stdout
    assert "points" not in hits(agent, "argo deploys")[0]


def test_sessions_are_found_at_both_doors_with_their_best_turns(signet, agent, converse):
    assert keys(agent, "deadlock") == []
    agent.store("A deadlock note is no session.")
    converse(
        neutral(
            "fix", "Transfers deadlock.", "Sort the locks to end the deadlock.", harness="codex"
        ),
        neutral("aside", "I once read about a deadlock in a very long and quite dull book."),
        neutral("other", "Lunch."),
    )
    found = signet.serve().call("session_search", query="transfers deadlock")["sessions"]
    assert [session["session_key"] for session in found] == ["fix", "aside"]
    assert found[0]["harness"] == "codex"
    assert [turn["speaker"] for turn in found[0]["excerpts"]] == ["user", "assistant"]
    shown = signet.run("sessions", "transfers", "deadlock", "-n", 1).stdout
    assert "session fix" in shown
    assert "aside" not in shown


def test_one_long_session_hides_no_other_and_projects_stay_apart(signet, agent, converse, home):
    converse(
        neutral("long", *(f"parser parser {n}" for n in range(400))),
        neutral("short", "We also touched the parser, among a good many other things."),
    )
    assert keys(agent, "parser") == ["long", "short"]
    (home / "elsewhere").mkdir()
    elsewhere = signet.client(cwd=home / "elsewhere")
    assert keys(elsewhere, "parser") == []
    assert keys(elsewhere, "parser", all_projects=True) == ["long", "short"]


def test_nonsense_finds_nothing_with_a_model_whose_cosines_are_all_high(signet, agent):
    def crowded(text, dimension):
        topic = "pets" if "cat" in text.split() or "kitten" in text else text
        return (
            np.random.default_rng(zlib.crc32(topic.encode())).normal(size=dimension) + 2
        ).tolist()

    with embedding_server(512, crowded) as server:
        signet.configure("embedding", {"provider": "openai", "url": server.url})
        cat = agent.store("The office cat is called Miso")
        agent.store("Deploys go through Argo")
        embedded(agent)
        assert agent.search("kitten") == [cat]
        assert agent.search("xyzzy") == []
