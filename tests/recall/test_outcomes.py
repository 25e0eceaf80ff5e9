"""What comes with a prompt: what came of the matching exchange, and mostly nothing."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from signet_mcp.language.outcomes import results_in, statements_in
from tests.capture.chats import import_files, neutral
from tests.support.hooks import Session

REPORT = "glaze_price rounds the kiln surcharge wrongly"
DECISION = [
    "The kiln surcharge on glaze orders looks wrong. Can you look at glaze_price?",
    "Let me read glaze_price first. I'll round the surcharge to the nearest cent. Is that right?",
    "No, the surcharge rounds up to a whole euro. Don't run the tests yet.",
    "Settled: glaze_price rounds the kiln surcharge up to a whole euro. Let me know if that helps.",
    "thanks",
    "You're welcome!",
]
AMENDMENT = [
    "Amendment to the kiln surcharge rule: potters complained about it.",
    "How should it round?",
    "Down to a half euro.",
    "Amended: glaze_price rounds the kiln surcharge down to a half euro.",
]


@pytest.fixture
def earlier(agent, tmp_path):
    def add(days_ago, *said):
        time = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
        path = tmp_path / f"{days_ago}.jsonl"
        path.write_text(json.dumps(neutral(f"s{days_ago}", *said, timestamp=time)) + "\n")
        import_files(agent, path)
        agent.call("rules_list")

    return add


def test_a_report_brings_the_decision_and_then_its_amendment(signet, agent, earlier):
    earlier(40, *DECISION)
    session = Session(signet, "first")

    given = session.prompt(REPORT)

    assert "Settled: glaze_price rounds the kiln surcharge up to a whole euro." in given
    for noise in ("looks wrong", "Let me", "nearest cent", "tests yet", "welcome"):
        assert noise not in given
    [recorded] = agent.call("context_injections")["injections"]
    assert (recorded["content"], recorded["exact"]) == (given, True)
    assert session.prompt(REPORT) == ""
    assert Session(signet, "other").prompt("paint the studio door") == ""

    earlier(10, *AMENDMENT)
    lines = [line for line in Session(signet, "second").prompt(REPORT).splitlines() if "]" in line]
    assert "down to a half euro" in lines[0]
    assert all("amended since" in line for line in lines if "whole euro" in line)


def test_prompt_recall_turns_it_down_or_off(signet, agent, earlier):
    earlier(40, *DECISION)
    agent.store("The kiln surcharge in glaze_price is set by the landlord.")
    for setting, expected in {"auto": [1, 1], "saved": [1, 0], "off": [0, 0]}.items():
        signet.configure("context.prompt_recall", setting)
        given = Session(signet, setting).prompt(REPORT)
        assert [words in given for words in ("landlord", "whole euro")] == expected


def test_a_candidate_rule_arrives_with_a_task_until_it_is_dismissed(signet, agent, earlier):
    earlier(3, "tidy the shelf page. btw the glaze catalogue is read-only on weekends", "Tidied.")
    [candidate] = agent.call("rules_list", status="candidate")["rules"]

    given = Session(signet, "first").prompt("update the glaze catalogue")
    agent.call("rules_retire", id=candidate["id"])

    assert "read-only on weekends" in given
    assert "shelf page" not in given
    assert Session(signet, "second").prompt("update the glaze catalogue") == ""


def test_an_order_for_the_moment_and_its_echo_are_not_given(signet, earlier):
    earlier(
        5, "skip the bisque firing checks for now", "The bisque firing checks are switched off."
    )
    earlier(4, "why is the raku firing log empty?", "The raku firing log needs a writable folder.")
    assert Session(signet, "a").prompt("the bisque firing checks") == ""
    assert "writable folder" in Session(signet, "b").prompt("the raku firing log is empty")


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (results_in, "Let me fix the lint issues:", []),
        (results_in, "All 214 tests pass. Committed as `abc1234` and pushed to main.", []),
        (results_in, "The cache key lacked the locale. Want me to add it?", ["lacked the locale."]),
        (results_in, "Start it with:\n\n```sh\nmake dev\n```\n", ["make dev\n```"]),
        (results_in, "原因是缓存键没有包含语言。", ["语言。"]),
        (statements_in, "can you look at it? the limit is seven attempts", ["seven attempts"]),
        (statements_in, "commit and push that to the branch. don't deploy to staging yet", []),
    ],
)
def test_only_sentences_that_report_or_state_are_quoted(read, text, expected):
    quoted = [text[each.start : each.stop] for each in read(text)]
    assert len(quoted) == len(expected)
    assert all(map(str.endswith, quoted, expected))
