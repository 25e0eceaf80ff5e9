import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.guards import is_handled, load_cases
from signet_mcp.safety.credentials import is_secret_name, scrub

CASES = load_cases("development")
KEY = "ghp" + "_" + "aB3d" * 9


@pytest.mark.parametrize("text", CASES["credentials"], ids=range(len(CASES["credentials"])))
def test_a_credential_is_replaced_once_and_for_all(text):
    assert is_handled("credentials", text)
    once = scrub(text.replace("«", "").replace("»", ""))
    assert "[redacted:" in once.text
    assert scrub(once.text).removed == []


@pytest.mark.parametrize("text", CASES["not_credentials"])
def test_hashes_placeholders_and_code_are_kept(text):
    assert scrub(text).text == text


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
