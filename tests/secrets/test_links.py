"""Secrets that stay in a password manager."""

import json
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_mcp.errors import SignetError
from signet_mcp.secrets.keeping import open_vault
from signet_mcp.secrets.launch import prepare_launch
from signet_mcp.secrets.managers import check_reference
from tests.conftest import OUTER_ENVIRONMENT, REPOSITORY

REAL_BW = REPOSITORY / ".cache" / "bitwarden" / "node_modules" / ".bin" / "bw"
VALUE, SESSION, ACCOUNT = "plum-orchard-4471", "open-sesame-90210==", "account-key-55813"
STRIPE = "op://Work/Stripe/credential"
ITEMS = [
    {"id": "id-1", "name": "npm", "login": {"username": "robot", "password": VALUE}},
    {"id": "id-2", "name": "npm mirror", "login": {"password": "mirror-value"}, "fields": None},
    {"id": "id-3", "name": "twin", "login": {"password": "first-twin"}},
    {"id": "id-4", "name": "Twin", "login": {"password": "second-twin"}},
    {
        "id": "id-5",
        "name": "ci/cd",
        "notes": "line one\nline two\n",
        "fields": [{"name": "API key", "value": "custom-value"}, {"name": None, "value": None}],
    },
]


class StandIns:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        source = Path(__file__).with_name("manager_stand_in.py").read_text()
        for name in ("bw", "op"):
            (folder / name).write_text(f"#!{sys.executable} -S\n{source}")
            (folder / name).chmod(0o755)
        self.set()

    def set(self, **changes):
        state = {"session": SESSION, "items": ITEMS, "references": {STRIPE: VALUE}, **changes}
        (self.folder / "state.json").write_text(json.dumps(state))

    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]


@pytest.fixture
def managers(tmp_path, monkeypatch):
    stand_ins = StandIns(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{stand_ins.folder}:{os.environ['PATH']}")
    monkeypatch.setenv("BW_SESSION", SESSION)
    monkeypatch.setenv("OP_SERVICE_ACCOUNT_TOKEN", ACCOUNT)
    return stand_ins


@pytest.fixture
def vault(signet):
    signet.configure("secrets.keychain", False)
    return open_vault(signet.workspace)


def fetched(vault, reference):
    vault.link("TOKEN", reference)
    return prepare_launch(vault, ["sh"], {"KEY": "TOKEN"}).environment["KEY"]


def refusal(vault, reference):
    with pytest.raises(SignetError) as caught:
        fetched(vault, reference)
    return str(caught.value)


@pytest.mark.parametrize("reference", [STRIPE, "bw://npm"])
def test_a_linked_value_is_fetched_at_each_use_and_never_kept(signet, vault, managers, reference):
    assert signet.at_terminal("secret", "link", "TOKEN", reference).stdout == "Linked TOKEN\n"
    server = signet.serve(env={"BW_CLEANEXIT": "true", "NEIGHBOUR": "here"})
    assert server.call("secret_list")["secrets"][0]["linked"]
    script = f'test "$KEY" = {VALUE} && env; echo {SESSION}'
    result = server.call("secret_exec", command=["sh", "-c", script], secrets={"KEY": "TOKEN"})
    assert {"KEY=[redacted:TOKEN]", "NEIGHBOUR=here"} <= set(result["stdout"].splitlines())
    assert not any(word in result["stdout"] for word in ("BW_SESSION=", "OP_SERVICE", SESSION))

    renewed = [{**ITEMS[0], "login": {"password": "renewed-value"}}]
    managers.set(items=renewed, references={STRIPE: "renewed-value"})
    use = ["secret", "exec", "-s", "TOKEN", "sh", "-c", 'test "$TOKEN" = renewed-value']
    assert signet.run(*use).returncode == 0

    stored = b"".join(path.read_bytes() for path in Path.home().rglob("*") if path.is_file())
    assert b"TOKEN" in stored
    assert not any(word.encode() in stored for word in (VALUE, "renewed-value", SESSION, reference))
    other = "OP_SERVICE_ACCOUNT_TOKEN" if reference.startswith("bw") else "BW_SESSION"
    for call in managers.calls():
        assert other not in call["environment"]
        assert not {SESSION, ACCOUNT} & set(call["words"])
    assert signet.json("secret", "delete", "TOKEN") == {"deleted": "TOKEN"}
    assert vault.entries() == {}


def test_an_agent_reaches_only_what_a_person_linked(signet, vault, managers):
    assert "Only a person" in signet.refusal("secret", "link", "MINE", "bw://twin")
    vault.put({"BW_SESSION": SESSION, "MINE": "bw://npm"})
    vault.link("TOKEN", "bw://npm", ["sh"])
    use = ["secret", "exec", "-s"]
    assert "Only a linked item" in signet.refusal(*use, "KEY=bw://id-3", "env")
    assert "whole password manager" in signet.refusal(*use, "KEY=BW_SESSION", "env")
    assert "may only be given to sh" in signet.refusal(*use, "TOKEN", "env")
    assert signet.run(*use, "MINE", "sh", "-c", 'test "$MINE" = bw://npm').returncode == 0
    assert not (managers.folder / "calls").exists()

    file = signet.workspace.secrets / "vault.json"
    contents = json.loads(file.read_text())
    contents["links"]["MINE"] = contents["secrets"].pop("MINE")
    file.write_text(json.dumps(contents))
    assert "was altered" in signet.refusal(*use, "MINE", "env")


def test_with_no_link_a_command_keeps_its_environment(vault, managers):
    vault.put({"PLAIN": VALUE})
    assert prepare_launch(vault, ["sh"], {"A": "PLAIN"}).environment["BW_SESSION"] == SESSION
    vault.link("TOKEN", STRIPE)
    assert "BW_SESSION" not in prepare_launch(vault, ["sh"], {"A": "PLAIN"}).environment


def test_a_session_key_in_the_vault_replaces_a_stale_one(signet, vault, managers):
    managers.set(session="renewed-session")
    assert "Bitwarden is locked" in refusal(vault, "bw://npm")
    signet.json("secret", "put", "BW_SESSION", stdin="renewed-session")
    assert fetched(vault, "bw://npm") == VALUE


def test_a_value_and_a_link_replace_each_other_and_keep_their_programs(signet, vault, managers):
    vault.put({"TOKEN": "stored-value"}, ["sh"])
    assert "in place of" in signet.at_terminal("secret", "link", "TOKEN", f'"{STRIPE}"').stdout
    assert signet.run("secret", "list").stdout == "TOKEN (linked) (only for sh)\n"
    assert vault.unseal() == {}
    assert vault.put({"TOKEN": "stored-value"}) == ["TOKEN"]
    assert signet.run("secret", "list").stdout == "TOKEN (only for sh)\n"


def test_a_link_that_cannot_be_fetched_yet_is_kept_with_a_warning(signet, vault, managers):
    done = signet.at_terminal("secret", "link", "TOKEN", "bw://later")
    assert (done.returncode, "not found" in done.stdout) == (0, True)
    assert vault.linked_names() == {"TOKEN"}


@pytest.mark.parametrize(
    ("reference", "value"),
    [
        ("bw://NPM/username", "robot"),
        ("bw://item/id-4", "second-twin"),
        ("bw://name/npm mirror/password", "mirror-value"),
        ("bw://ci%2Fcd/api%20key", "custom-value"),
        ("bw://id-5/notes", "line one\nline two\n"),
    ],
)
def test_bitwarden_references(vault, managers, reference, value):
    assert fetched(vault, reference) == value


@pytest.mark.parametrize(
    ("reference", "error", "expected"),
    [
        ("bw://npm", "You are not logged in.", "signed out. Run `bw login`"),
        ("bw://npm", "Vault is locked.", "locked. Run `bw unlock"),
        ("bw://absent", None, "not found in Bitwarden"),
        ("bw://mirror", None, "not found in Bitwarden"),
        ("bw://twin", None, "ambiguous"),
        ("bw://id-5", None, "notes, API key."),
        ("bw://npm", f"Odd key {SESSION}", "`bw` failed: Odd key [redacted:BW_SESSION]."),
        (STRIPE, "You are not currently signed in.", "signed out. Run `op signin`"),
        (STRIPE, "No accounts configured for use with 1Password CLI.", "`op account add`"),
        (STRIPE, "authorization prompt dismissed, please try again", "locked"),
        (STRIPE, 'More than one item matches "Stripe".', "ambiguous"),
        ("op://Work/not signed in/password", None, "not found in 1Password"),
    ],
)
def test_each_failure_has_its_own_message(vault, managers, reference, error, expected):
    managers.set(error=error)
    assert expected in refusal(vault, reference)


def test_a_manager_that_is_absent_silent_or_endless(signet, vault, managers):
    managers.set(flood=True)
    assert "over 4 MB" in refusal(vault, STRIPE)
    managers.set(references={STRIPE: ""})
    assert "is empty" in refusal(vault, STRIPE)
    managers.set(hang=True)
    signet.configure("secrets.manager_timeout_seconds", 3)
    assert "did not answer within 3 s" in refusal(open_vault(signet.workspace), STRIPE)
    assert not psutil.pid_exists(int((managers.folder / "pid").read_text()))
    (managers.folder / "op").unlink()
    assert "`op` is not installed" in refusal(vault, STRIPE)


@pytest.mark.parametrize(
    "reference", [VALUE, "op://Work/Stripe", "bw://", "bw://--raw", "bw://%00"]
)
def test_a_bad_reference_is_refused_and_not_repeated(signet, vault, reference):
    done = signet.at_terminal("secret", "link", "TOKEN", reference)
    assert (done.returncode, vault.entries()) == (1, {})
    assert "link" in done.stderr.lower()
    assert VALUE not in done.stderr


@settings(derandomize=True, max_examples=200)
@given(st.sampled_from(["op://", "bw://"]), st.text("ab/%-0?=\n\0 é", max_size=14))
def test_an_accepted_reference_is_one_plain_argument(scheme, rest):
    try:
        check_reference(scheme + rest)
    except SignetError as error:
        assert "link" in str(error).lower()
    else:
        assert rest.isprintable()
        assert scheme == "op://" or not rest.startswith("-")


def test_the_real_bw_says_that_it_is_signed_out(vault, managers, monkeypatch, tmp_path):
    node = shutil.which("node", path=OUTER_ENVIRONMENT["PATH"])
    if not (node and REAL_BW.exists()):
        pytest.skip("needs Node.js and Bitwarden's CLI, which .ci/run installs")
    offline = "unshare --map-root-user --net" if sys.platform == "linux" else ""
    (managers.folder / "bw").write_text(f'#!/bin/sh\nexec {offline} "{node}" "{REAL_BW}" "$@"\n')
    monkeypatch.setenv("BITWARDENCLI_APPDATA_DIR", str(tmp_path / "bitwarden"))
    for switch in ("BW_CLEANEXIT", "BW_QUIET", "BW_RESPONSE"):
        monkeypatch.setenv(switch, "true")
    vault.settings.manager_timeout_seconds = 120
    assert "Bitwarden is signed out" in refusal(vault, "bw://npm")
