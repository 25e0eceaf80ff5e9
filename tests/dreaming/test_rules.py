from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_mcp.features.dreaming.dreamer import Excerpt, Window
from signet_mcp.features.dreaming.rules.dreamer import RulesDreamer


class EmptyDesk:
    def related(self, text):
        return []


def operations(*texts, kind="turn"):
    now = datetime.now(UTC)
    excerpts = [Excerpt(f"t{n}", kind, "user", now, text) for n, text in enumerate(texts)]
    return RulesDreamer().dream(Window("app", excerpts), EmptyDesk())


def found(text, kind="turn"):
    payloads = (each.payload for each in operations(text, kind=kind))
    return [f"{said.entity} / {said.claim}: {said.value}" for said in payloads]


STATED = {
    "I prefer tabs over spaces for indentation.": "user / indentation: tabs",
    "By the way, I prefer short answers because I skim.": "user / prefers: short answers",
    "My favourite editor is Helix.": "user / favourite editor: Helix",
    "I now work at Initech.": "user / employer: Initech",
    "I don\u2019t like YAML.": "user / YAML: don't like",
    "We use GitHub Actions for CI.": "app / CI: GitHub Actions",
    "We decided to use DuckDB instead of SQLite.": "app / uses: DuckDB",
    "We agreed to drop support for Python 3.9.": "app / decided: to drop support for Python 3.9",
    "The auth service listens on port 8443.": "auth service / port: 8443",
    "billing-api is owned by the payments team.": "billing-api / owner: payments team",
    "The staging database is PostgreSQL 15.": "app / staging database: PostgreSQL 15",
    "Never push to main. Can you fix the build?": "app / push to main: Never push to main",
    "- Always use `uv` for installs": "app / installs: Always use `uv` for installs",
    "I would like you to always sign your commits.": (
        "app / sign your commits: always sign your commits"
    ),
    "Branch names should start with `feat/`.": "app / branch name prefix: feat/",
    "From now on use snake_case for table names.": "app / table name case: snake_case",
}
NOT_STATED = [
    "Do we use pnpm for installs?",
    "Maybe we use pnpm for installs.",
    "If we use pnpm for installs, it gets faster.",
    "We used to use pnpm for installs.",
    "Use pnpm for installs.",
    "Don't touch the tests.",
    "For now, never push to main.",
    "I prefer the second one.",
    "I love it!",
    "Never give up.",
    "Always run the checks:",
    "From now on, follow a new naming convention.",
    "People use Windows.",
    "We decided to eat outside.",
    "```\nWe use pnpm for installs.\n```",
    "> I prefer tabs.",
    "Proofread this for me.\nI live in Oslo.",
    "Nothing to see in this pasted page. " * 80 + "I live in Oslo.",
]


@pytest.mark.parametrize("text", STATED)
def test_a_plain_statement_becomes_one_claim(text):
    assert found(text) == [STATED[text]]


@pytest.mark.parametrize("text", NOT_STATED, ids=lambda text: text[:40])
def test_questions_doubts_passing_orders_and_pasted_text_become_nothing(text):
    assert found(text) == []


def test_a_saved_order_is_meant_to_last():
    assert found("Use pnpm for installs.", "memory") == ["app / installs: Use pnpm for installs"]


def test_one_sentence_can_name_several_things():
    assert found("Start tests with `test_` and end them with `_ok`, like `test_a_ok`.") == [
        "app / test name prefix: test_",
        "app / test name suffix: _ok",
    ]
    assert found("End tables with `_t` and columns with `_c`.") == [
        "app / column name suffix: _c",
        "app / table name suffix: _t",
    ]


def test_in_a_dialogue_each_speaker_keeps_their_own_words():
    text = "Ana: I prefer tabs.\nBo: I prefer spaces.\nAna: Fine.\nBo: Good."
    assert found(text) == ["Ana / prefers: tabs", "Bo / prefers: spaces"]


@pytest.mark.parametrize(
    ("earlier", "later", "replaces"),
    [
        ("I love Java.", "I hate Java.", True),
        ("Always squash commits.", "Never squash commits.", True),
        ("Always use tabs for indentation.", "Never use tabs for indentation.", True),
        ("Always use npm.", "From now on use pnpm instead of npm.", True),
        ("We use Jest for tests.", "We now use Vitest for tests.", True),
        ("We use Jest for tests.", "We no longer use Jest.", True),
        ("We no longer use Jest.", "We use Jest.", True),
        ("We use Jest for tests.", "We use Playwright for tests.", False),
        ("We use Jest.", "We now use Redis.", False),
        ("Always use tabs for indentation.", "Never use spaces for indentation.", False),
        ("Always use docstrings for methods.", "Always use annotations for methods.", False),
        ("Going forward, do not push to main.", "Going forward, do not merge to main.", False),
        ("Always run `ruff` before commits.", "Always run `mypy` before commits.", False),
    ],
)
def test_a_value_gives_way_only_where_that_is_clear(earlier, later, replaces):
    first, second = operations(earlier, later)
    same_key = first.payload.claim == second.payload.claim
    assert (same_key and second.operation != "add_claim_value") == replaces


@given(st.lists(st.sampled_from([*STATED, *NOT_STATED, "\n", " "]) | st.text(), max_size=6))
def test_every_quote_stands_verbatim_in_its_text(parts):
    text = "".join(parts)
    assert all(each.evidence[0].quote in text for each in operations(text))
