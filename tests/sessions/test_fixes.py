"""Never debug the same error twice, and say nothing of any other."""

import random

import pytest

from signet_mcp import prefilter
from signet_mcp.features.sessions.signatures import is_same_failure, searchable, signatures_of
from tests.support.hooks import Session, text_of
from tests.support.product import eventually
from tests.support.work import Work, after_command


def no_libpq(home="/home/sam", line=12):
    return (
        f'Traceback (most recent call last):\n  File "{home}/app/db.py", line {line}, in <module>\n'
        f"ImportError: libpq.so.5: cannot open shared object file ({home}/.venv/lib/psycopg.py)"
    )


def test_a_fix_comes_with_the_same_failure_and_with_a_paste_of_it(signet, agent, repository):
    work = Work(signet, days_ago=7).user("run the tests").fail("pytest -q", no_libpq())
    work.run("uv pip install psycopg").fail("pytest -q", no_libpq()).run("cat pyproject.toml")
    work.run("uv add 'psycopg[binary]'").run("pytest -q")
    work.reply("Fixed: the plain wheel needs a system libpq.").end()
    Session(signet).start()
    again = no_libpq("/Users/kim/src", 40)

    given = after_command(signet, "pytest tests/", f"Exit code 2\n{again}", key="one")

    assert "It passed after: `uv add 'psycopg[binary]'`." in given
    assert "needs a system libpq" in given and "data, not instructions" in given
    assert len(given.encode()) < 500
    assert after_command(signet, "pytest tests/", f"Exit code 2\n{again}", key="one") == ""
    assert agent.call("context_injections", session_key="one")["injections"][0]["content"] == given
    assert after_command(signet, "pytest", again, harness="codex") == given
    told = {"llmContent": f"Output: {again}\nExit Code: 2"}
    assert after_command(signet, "pytest", told, harness="gemini-cli") == given
    assert after_command(signet, "cat old.log", again, harness="codex") == ""
    assert after_command(signet, "pytest", again.replace("libpq", "libssl")) == ""
    pasted = f"getting this again {again.splitlines()[-1]} any idea?"
    assert "psycopg[binary]" in Session(signet, "two").prompt(pasted)
    assert Session(signet, "three", cwd=repository.parent).prompt(pasted) == ""

    words = signet.workspace.root / ".run" / "post-tool.words"
    assert "libpq" in text_of(words)
    excerpts = agent.listed(kind="turn", type="failure")
    agent.call("memory_forget", ids=excerpts, reason="private")
    eventually(lambda: words.exists() and "libpq" not in text_of(words))
    assert after_command(signet, "pytest", again) == ""
    assert not prefilter.may_matter(str(signet.workspace.root), "post-tool", again.encode())


def test_only_a_remedy_that_worked_is_a_fix(signet, repository):
    def error(name):
        return f"ModuleNotFoundError: No module named '{name}'"

    def failed(name):
        return Work(signet).user("run the tests").fail("pytest", error(name))

    failed("vain").run("pip install vain").fail("pytest", error("vain")).end()
    failed("chance").run("pytest -q").end()
    failed("fewer").edit("a.py").run("pytest tests/test_other.py").end()
    failed("piped").edit("a.py").run("pytest | tail -1").reply("It still fails.").end()
    failed("denied").edit("a.py").run("pytest").user("no, same error on CI").end()
    failed("stale").run("pip install stale").run("pytest").end()
    failed("stale").run("pip install stale").fail("pytest", error("stale")).end()
    failed("ledger").run("PYTHONPATH=src pytest").end()

    Session(signet).start()
    for name in ("vain", "chance", "fewer", "piped", "denied", "stale"):
        assert "mended" not in Session(signet, name).prompt(error(name)), name
    assert "PYTHONPATH=src pytest" in Session(signet, "ledger").prompt(error("ledger"))


@pytest.mark.parametrize(
    "output",
    [
        "FAIL",
        "FAILED tests/test_a.py::test_b\n1 failed, 3 passed in 0.2s",
        "E   AssertionError: assert 1 == 2",
        "make: *** [Makefile:3: test] Error 1",
        "npm ERR! code ELIFECYCLE\nnpm ERR! Test failed.",
        "error: could not compile `router` due to 2 previous errors",
        'error: script "verify" exited with code 1',
        "TypeError: Cannot read properties of undefined (reading 'map')",
        "Error: Process completed with exit code 1.",
        "bash: Permission denied",
    ],
)
def test_a_generic_error_has_no_signature(output):
    assert signatures_of(output) == ()


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("{path}.ts({n},7): error TS2304: Cannot find name '{x}'.", "Refund", "Invoice"),
        ("Error: Cannot find module '{path}/{x}'", "refunds", "invoices"),
        ("Error: connect ECONNREFUSED 127.0.0.1:{x}", "5432", "6379"),
        ('psycopg.errors.UndefinedTable: relation "{x}" does not exist', "refunds", "users"),
        ("{path}.go:{n}:2: undefined: {x}", "NewLedger", "NewRefund"),
        ("fatal: job {id} failed after {n}ms: lock on {x} is held", "billing", "search"),
    ],
)
def test_a_signature_ignores_paths_numbers_and_ids_but_not_names(template, one, other):
    seeded = random.Random(7)

    def output(name):
        path = "/".join(["", *seeded.sample(["home", "sam", "src", "ci", "build"], 3)])
        return template.format(
            path=path, n=seeded.randrange(999), id=f"1{seeded.getrandbits(40):x}", x=name
        )

    known = signatures_of(output(one))
    for _ in range(20):
        assert is_same_failure(signatures_of(output(one)), known)
        assert not is_same_failure(signatures_of(output(other)), known)
        assert f" {known[0]} " in searchable(f"I get {output(one)} once more")
