import pytest

from signet_mcp.features.knowledge.log import Words
from signet_mcp.features.knowledge.support import is_trivial, supports


def borne_out(quote, value, key="choice"):
    return supports(quote, Words(entity="app", claim=key, value=value), "claim")


@pytest.mark.parametrize(
    ("quote", "value"),
    [
        ("we now run on postgresql 16.", "PostgreSQL 16"),
        ("I prefer tabs over spaces", "prefers tabs"),
        ("deploys go through the billing API", "billing-api"),
        ("we are on Python 3.11.4 here", "Python 3.11"),
        ("the engine is written in C++", "C++"),
        ("don't use mocks in tests", "never use mocks"),
        ("not MySQL, we use Redis", "Redis"),
        ("use pnpm instead of npm", "pnpm"),
        ("we moved from MySQL to Redis", "Redis"),
        ("we upgraded from Python 3.11 to Python 3.12", "Python 3.12"),
        ("start private names with '_'", "_"),
        ("prefix variables with 'a_' please", "a_"),
        ("the config lives in src/app/config.toml", "src/app/config.toml"),
        ("我们的数据库现在是甲骨文", "甲骨文"),
        ("Zoë lives in Zürich", "Zurich"),
        ("caching is on", "on"),
        ("the hook is called no-verify here", "no-verify"),
    ],
)
def test_a_quote_supports_its_own_words(quote, value):
    assert borne_out(quote, value)


@pytest.mark.parametrize(
    ("quote", "value"),
    [
        ("we now run on PostgreSQL 16", "PostgreSQL 17"),
        ("we now run on PostgreSQL 16", "PostgreSQL 16 on AWS"),
        ("the engine is written in C++", "C#"),
        ("we don't use MongoDB any more", "MongoDB"),
        ("we no longer use MongoDB", "MongoDB"),
        ("use pnpm instead of npm", "npm"),
        ("always use mocks in tests", "never use mocks"),
        ("start private names with '_'", "$"),
        ("the offset is set to 1", "-1"),
        ("caching is on", "off"),
        ("caching is switched on", "caching off"),
        ("run the linter before committing", "after committing"),
        ("we moved from MySQL to Redis", "MySQL"),
        ("我们的数据库现在是甲骨文", "微软"),
    ],
)
def test_a_quote_does_not_support_other_words_or_their_opposite(quote, value):
    assert not borne_out(quote, value)


def test_a_key_can_carry_the_negation():
    assert borne_out("never use eval here", "eval", key="avoid")
    assert borne_out("we moved from MySQL to Redis", "MySQL", key="former database")


def test_a_trivial_quote_is_short_or_says_nothing():
    assert [is_trivial(q, whole=False) for q in ("Use pnpm", "it is the", "I use pnpm")] == [
        True,
        True,
        False,
    ]
    assert not is_trivial("Use pnpm", whole=True)
