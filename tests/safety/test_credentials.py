import cProfile
import json
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.guards import is_handled, load_cases
from signet_mcp.safety.credentials import is_secret_name, scrub

CASES = load_cases("development")
CREDENTIALS = CASES["credentials"] + load_cases("independent")["credentials"]
KEY = "ghp" + "_" + "aB3d" * 9


@pytest.mark.parametrize("text", CREDENTIALS, ids=range(len(CREDENTIALS)))
def test_a_credential_is_replaced_once_and_for_all(text):
    assert is_handled("credentials", text)
    once = scrub(text.replace("«", "").replace("»", ""))
    assert "[redacted:" in once.text
    assert scrub(once.text).removed == []


@pytest.mark.parametrize("text", CASES["not_credentials"] + CASES["ordinary"])
def test_hashes_placeholders_code_and_talk_about_secrets_are_kept(text):
    assert scrub(text).text == text


@pytest.mark.parametrize(
    "form",
    [
        "mysql -h db -u app -p{} shop",
        "docker login -u ci -p {} registry.example.com",
        "curl -su ci:{} https://ci.example.com",
        "app:{}@tcp(db:3306)/shop",
        "Server=db;Uid=sa;Pwd={};Encrypt=true",
        "host=db user=app password={} sslmode=require",
        "INSERT INTO users (name, password, age) VALUES ('sam', '{}', 31);",
        "The password for the staging Postgres database admin user is {}, so be careful.",
        "Log in as admin / {} and open Settings.",
        "| Host | Password |\n|---|---|\n| db | `{}` |",
        "数据库密码是{}，别忘了",
    ],
)
@pytest.mark.parametrize("password", ["Winter2026!", "hunter22", "k9Lm2vQ8z", "Tr0ub(4dor9)x"])
def test_a_password_goes_whole_and_leaves_the_words_around_it(form, password):
    assert scrub(form.format(password)).text == form.format("[redacted:password]")


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", string.ascii_letters + string.digits])
def test_generated_keys_are_removed_whatever_their_characters(alphabet):
    rng = random.Random(0)
    for _ in range(200):
        key = "".join(rng.choices(alphabet, k=rng.choice([32, 36, 64])))
        assert scrub(f"The API key is {key}.").text == "The API key is [redacted:api_key]."


def test_a_marker_does_not_name_the_next_word_as_a_secret():
    text = "Rotated [redacted:password], now Release2026 is out."
    assert scrub(text).text == text
    assert scrub(text.replace("[redacted:password]", "the password")).removed == ["password"]


@pytest.mark.parametrize(
    "unit", ["password ", "pw:a1!", "key1a2b3c4d ", "mysql -", "|key", "a:a@", "pw 'a ", "aB1", "<"]
)
def test_hostile_text_costs_calls_in_proportion_to_its_length(unit):
    scrub(unit * 100)  # Compiles the patterns.
    assert _calls(unit * 400) <= 5 * _calls(unit * 100)


def _calls(text):
    profile = cProfile.Profile()
    profile.runcall(scrub, text)
    return sum(entry.callcount for entry in profile.getstats())


def test_only_the_secret_goes_and_its_kind_is_named():
    result = scrub(f"Größe 🎉 {KEY}, and postgres://app:s3cr3t@db/app")
    assert result.text == (
        "Größe 🎉 [redacted:api_key], and postgres://app:[redacted:password]@db/app"
    )
    assert result.removed == ["api_key", "password"]


def test_a_key_after_an_escaped_line_break_is_found():
    assert scrub(json.dumps(f"first\n{KEY}")).text == '"first\\n[redacted:api_key]"'


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>x\ny</private>b", "a b"),
        ("a <PRIVATE>x <private>y</private> z</Private>b", "a b"),
        ("a <private>never closed", "a "),
        ("<pri<private>x</private>vate>b", "<pri vate>b"),
    ],
)
def test_private_spans_are_dropped(text, kept):
    result = scrub(text)
    assert (result.text, result.removed) == (kept, ["private"])


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Use List<Private> here. <private>x</private>", "Use List<Private> here. "),
        ("a<Private>x</Private> b", "a b"),
        ("a<private>never closed", "a"),
        ("Use the <private> tag.", "Use the <private> tag."),
        ("a <private> section of mine</private> b", "a  b"),
        ("a </private> b", "a </private> b"),
    ],
)
def test_a_type_or_a_mention_opens_no_private_span(text, kept):
    assert scrub(text).text == kept


def test_vault_values_are_found_plain_and_escaped():
    result = scrub('say o"pen sesame, o\\"pen sesame or o%22pen%20sesame', ['o"pen sesame'])
    assert result.text == "say {0}, {0} or {0}".format("[redacted:vault_value]")


def test_a_vault_value_is_not_sought_inside_markers():
    once = scrub("the vault door", ["vault"]).text
    assert scrub(once, ["vault"]).text == once == "the [redacted:vault_value] door"


def test_names_are_secret_by_their_last_word():
    secret = ["db_password", "apiKey", "API key", "AWS_SECRET_ACCESS_KEY", "token", "JWT_SECRET_2"]
    plain = ["password_policy", "primary_key", "key", "max_tokens", "tokenizer", "compass", "auth"]
    assert [name for name in secret + plain if is_secret_name(name)] == secret


PIECES = [KEY, "password", "API_KEY", "token", "=", ": ", " is ", '"', "'", " ", "\n", "hunter22"]
PIECES += ["mysql -p", "login ", " / ", "Winter2026!", "| ", " -u ", ";", "("]
PIECES += [
    "<private>",
    "</private>",
    "`",
    "://",
    "u:",
    "@h",
    "Bearer ",
    "opensesame",
    "é",
    "\ud800",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_scrubbing_twice_changes_nothing_more(text):
    once = scrub(text, ["opensesame"]).text
    assert "opensesame" not in once
    assert scrub(once, ["opensesame"]).text == once


@pytest.mark.parametrize("form", ["api_key={} ok", 'api_key="{}" ok'])
def test_a_long_value_goes_whole(form):
    assert scrub(form.format("a1B2" * 500)).text == form.format("[redacted:api_key]")
