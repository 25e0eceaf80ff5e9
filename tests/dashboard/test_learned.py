"""In a browser: the first page, rules, the timeline, sources, tokens, and installing the app."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.dashboard.conftest import click, press, rows
from tests.support.product import eventually
from tests.support.work import Work, commit, git, start_repository


@pytest.fixture
def repository(signet):
    start_repository(signet.project)
    return signet.project


def correct(signet, days_ago=0):
    work = Work(signet, days_ago=days_ago).user("add a date library").run("npm install moment")
    work.user("nooo this repo is pnpm").run("pnpm add moment").end()
    eventually(lambda: rules(signet.client()), 20)


def rules(agent, status="active"):
    return [rule["text"] for rule in agent.call("rules_list", status=status)["rules"]]


def test_the_first_page_plots_what_was_learned_given_and_said_again(repository, signet, page):
    correct(signet, days_ago=10)
    correct(signet)
    assert "pnpm" in Work(signet).hooks.start()

    page.goto("/")

    expect(page.get_by_role("link", name="1 Rules")).to_be_visible()
    expect(page.locator("#helping")).to_contain_text("gave context to 1 session")
    expect(page.locator("#helping")).to_contain_text("repeat yourself 1 time")
    learned, again = (
        page.locator(f"rect.{each}").bounding_box() for each in ("rules", "said_again")
    )
    assert learned["x"] < again["x"] and learned["height"] == again["height"] > 0
    click(page, "7 days")
    expect(page.locator("rect.rules")).to_have_count(0)
    click(rows(page, "last").filter(has_text="2 times").first, "This repo is pnpm")
    expect(page.locator("mark")).to_have_count(2)


def test_a_rule_shows_its_quote_and_use_and_is_replayed_before_it_is_enforced(
    repository, signet, agent, page
):
    correct(signet)
    later = Work(signet)
    later.hooks.start()
    later.user("Tidy the imports").end()

    page.goto("/rules")
    for shown in ("nooo this repo is pnpm", "npm install moment", "pauses npm install", "given 1"):
        expect(page.locator(".item")).to_contain_text(shown)
    press(page, "n")

    expect(page.get_by_text("It would have stopped 1 of 2 past calls")).to_be_visible()
    expect(rows(page)).to_contain_text("npm install moment")
    assert not agent.call("rules_list")["rules"][0]["enforced"]
    click(page, "Enforce")
    assert agent.call("rules_list")["rules"][0]["enforced"]
    click(page.locator("main > .line"), "Stop enforcing")
    assert not agent.call("rules_list")["rules"][0]["enforced"]
    click(rows(page, "At session start"), "Open the session")
    expect(page.locator("pre")).to_contain_text("nooo this repo is pnpm")


def test_candidates_are_skipped_accepted_reworded_and_dismissed_by_keyboard(
    repository, signet, agent, page
):
    for habit in ("push", "deploy to staging", "merge the branch", "commit"):
        Work(signet).user(f"always {habit} when you are done").end()
    skipped, accepted, _, dismissed = rules(agent, "candidate")

    page.goto("/rules?status=candidate")
    page.keyboard.press("j")
    press(page, "a")
    page.keyboard.press("e")
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    page.keyboard.type("Never add a dependency unasked")
    press(page, "Enter")
    press(page, "d")

    assert sorted(rules(agent)) == sorted([accepted, "Never add a dependency unasked"])
    assert rules(agent, "candidate") == [skipped]
    expect(page.get_by_role("status")).to_have_text(f"Dismissed “{dismissed}”.")
    press(page, "u")
    assert dismissed in rules(agent)


def test_a_rule_is_added_given_other_triggers_and_retired_by_mouse(agent, page):
    click(page, "add a rule")
    page.get_by_label("The rule").fill("Never edit the client by hand")
    page.get_by_label("Commands or paths").fill("src/client/, make client")
    click(page, "Save")

    [rule] = agent.call("rules_list")["rules"]
    assert (rule["scope"], rule["by"]) == ("global", "user")
    assert {"src/client/*", "make client"} <= set(rule["triggers"])
    for text, is_kept in ((rule["text"], True), ("Generated code is read-only", False)):
        page.get_by_label("The rule").fill(text)
        page.get_by_label("Commands or paths").fill("make stubs")
        click(page, "Save")
        [rule] = agent.call("rules_list")["rules"]
        assert "make stubs" in rule["triggers"] and ("make client" in rule["triggers"]) == is_kept
    click(page, "Retire")
    assert rules(agent) == [] and rule["text"] in rules(agent, "retired")


def test_the_timeline_leads_by_branch_and_search_to_a_digest_and_a_file(repository, signet, page):
    commit(repository, "Add the export", export=("src/export.py", "rows = []\n"))
    Work(signet, days_ago=2).user("Rename the login button").reply("Renamed it.").end()
    git(repository, "switch", "-c", "fix/export")
    work = Work(signet).user("Speed up the invoice export").edit("src/export.py")
    work.edit("/elsewhere/notes.md")
    work.todos(left=["Add an index"]).reply("One join replaces the walrus loop.").end()
    cards = page.locator(".timeline .card")

    page.goto("/sessions")
    expect(cards).to_contain_text(["invoice export", "login button"])
    page.get_by_label("Branch").select_option("main")
    click(page, "Search")
    expect(cards).to_contain_text("login button")
    page.get_by_label("Branch").select_option("")
    page.get_by_label("Project").select_option(label="app")
    page.get_by_label("Words").fill("walrus")
    click(page, "Search")
    expect(cards.locator("mark")).to_have_text("walrus")

    click(cards, "Speed up the invoice export")
    expect(page.locator(".transcript :target")).to_contain_text("walrus")
    expect(page.locator(".digest")).to_contain_text("Add an index")
    click(page, "src/export.py")
    expect(rows(page)).to_contain_text(["Speed up the invoice export", "Add the export"])

    page.get_by_label("Path").fill("/elsewhere/notes.md")
    click(page, "Show")
    expect(rows(page)).to_contain_text("Speed up the invoice export")


def test_a_source_shows_its_state_and_is_read_again_and_removed(signet, agent, page, home):
    (notes := home / "notes").mkdir()
    (notes / "one.md").write_text("Deploys are on Tuesdays.")
    signet.json("source", "add", notes)
    (notes / "two.md").write_text("The walrus owns the rota.")

    page.goto("/sources")
    click(page, "Read again")
    expect(page.locator(".card")).to_contain_text("2 files")
    expect(page.locator(".card")).to_contain_text("last read just now")
    assert agent.search("walrus")

    shutil.rmtree(notes)
    click(page, "Read again")
    eventually(lambda: "unavailable" in page.goto("/sources").text())
    expect(page.get_by_role("alert")).to_contain_text(str(notes))

    click(page, "Remove…")
    assert agent.search("walrus")
    click(page, "Remove")
    expect(page.get_by_text("No sources")).to_be_visible()
    assert agent.search("walrus") == []


def test_a_token_is_revoked_after_a_question(agent, page):
    for name in ("a", "b"):
        agent.call("token_create", name=f"laptop-{name}", hash=name * 64, agent="sam")

    page.goto("/tokens")
    assert "a" * 64 not in page.content()
    click(rows(page, "laptop-a"), "Revoke…")
    click(page, "Revoke")

    expect(rows(page, "laptop-a")).to_contain_text("revoked")
    states = {token["name"]: token["status"] for token in agent.call("token_list")["tokens"]}
    assert states == {"laptop-a": "revoked", "laptop-b": "active"}


def test_the_browser_finds_it_fit_to_install(page):
    tools = page.context.new_cdp_session(page)

    manifest = tools.send("Page.getAppManifest")
    errors = tools.send("Page.getInstallabilityErrors")["installabilityErrors"]

    assert '"standalone"' in manifest["data"] and manifest["errors"] == []
    assert {each["errorId"] for each in errors} <= {"in-incognito"}  # As a test's window is.
