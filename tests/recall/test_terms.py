import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_mcp.language.terms import query_terms, terms


def finds(query, text):
    wanted = set(query_terms(query))
    return bool(wanted) and wanted <= set(terms(text))


@pytest.mark.parametrize(
    ("query", "text", "neighbour"),
    [
        ("身份", "验证用户身份失败", "身体的一份"),
        ("用户身份", "验证用户身份失败", "用户失败"),
        ("猫", "我的猫很可爱", "我的狗很可爱"),
        ("redis", "我们用Redis做缓存", "我们用别的做缓存"),
        ("データベース", "本番ﾃﾞｰﾀﾍﾞｰｽを移行した", "データを移行した"),
        ("서울", "서울에서 배포했다", "부산에서 배포했다"),
        ("ภาษา", "ฉันเรียนภาษาไทย", "ฉันเรียน"),
        ("किताब", "यह किताब।", "यह कुतुब"),
        ("cafe zurich", "Café in ZÜRICH", "Cafe in Bern"),
        ("Łódź straße", "lodz STRASSE", "lodz"),
        ("привет", "ПРИВЕТ, мир", "мир"),
        ("deploying", "we deployed it", "we employed it"),
        ("buy", "she bought it", "she brought it"),
        ("user name", "call getUserName()", "call getUser()"),
        ("get_user_name", "call getUserName()", "get the user name"),
        ("http server", "class HTTPServer:", "class HTTPClient:"),
        ("retries", "MAX_RETRIES=3", "MAX_TRIES=3"),
        ("postgres", "PostgreSQL 16", "MySQL 8"),
        ("login.py", "see src/auth/login.py:42", "see src/auth/login.ts"),
        ("src/auth", "in src\\auth", "in auth/src"),
        ("3.11", "needs Python 3.11.", "needs Python 3.12 or 11"),
        ("python 3.11", "python3.11.4", "python3.12.4"),
        ("v2.4.1", "mcp==2.4.1", "mcp==2.4.2"),
        ("C++", "written in C/C++17", "written in C"),
        ("c#", "a C# service", "a C++ service"),
        ("don't", "Don’t push", "Don pushes"),
        ("Sam", "Sam's laptop", "same laptop"),
        ("rm -rf", "never `rm -rf /`", "rm the rf module"),
        ("force", "push --force-with-lease", "push --tags"),
        (".env", "load the .env file", "load the env"),
        ("a/b", "an A/B test", "plan b"),
        ("9fceb02", "commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "commit 9fceb03"),
        ("sha256", "a SHA-256 digest", "a SHA-512 digest"),
        ("5432", "localhost:5432", "localhost:6543"),
        ("10000", "10,000 rows", "10 rows"),
        ("??", "use `??` here", "use || here"),
        ("🚀", "shipped🚀", "shipped"),
        ('"cache" AND (NOT redis*', "cache in redis", "cache in memory"),
    ],
)
def test_a_query_finds_what_a_person_expects_and_not_its_neighbour(query, text, neighbour):
    assert finds(query, text)
    assert not finds(query, neighbour)


def test_stop_words_are_dropped_unless_nothing_else_is_left():
    assert query_terms("what is the port") == ["port"]
    assert query_terms("The Who") == ["the", "who"]


def test_a_plain_word_counts_once_each_time_it_is_said():
    assert terms("Port, port 5432") == ["port", "port", "5432"]


@pytest.mark.parametrize("unit", ["a", "1", "a.", "1.", "a-", "aB", "a/", "-", "字", "é", "1,"])
def test_an_enormous_token_gives_bounded_terms(unit):
    assert all(len(term) <= 80 for term in terms("x" + unit * 50_000))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text() | st.text("aB1._-/'+#字 \ud800é"))
def test_any_text_holds_every_term_of_itself_as_a_query(text):
    assert set(query_terms(text)) <= set(terms(text))
    assert "" not in terms(text)
