"""In a browser: lists show what was asked for, all of it, and say whose each row is."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.capture.chats import import_files, neutral, turns
from tests.dashboard.conftest import click, rows
from tests.knowledge.beliefs import apply, cite, claim, learn
from tests.support.hooks import Session
from tests.transcripts.samples import append


@pytest.fixture
def namesake(signet, home):
    """An agent in another project that is also called `app`."""
    (home / "work/app").mkdir(parents=True)
    return signet.client(cwd=home / "work/app")


def dispute(client, entities=("billing-api",) * 2, **slot):
    for entity, value in zip(entities, ("retries", "never retries"), strict=True):
        said = f"{entity} {value} webhooks {slot.get('group', '')}"
        source = client.store(said, occurred_at="2026-03-01")
        payload = {"entity": entity, **slot}
        apply(client, claim(source, said, f"{value} webhooks", "add_claim_value", payload=payload))


def test_projects_of_one_name_are_told_apart_and_a_filter_shows_only_its_own(agent, namesake, page):
    learn(agent, "port 8080")
    learn(namesake, "port 9090")
    agent.store("Be brief everywhere", scope="global")

    page.goto("/knowledge/entity?name=billing-api")
    expect(rows(page, "8080")).to_contain_text("code/app")
    expect(rows(page, "9090")).to_contain_text("work/app")

    page.goto("/memories")
    page.get_by_text("Filters").click()
    for project, text in {"work/app": "9090", "Global": "Be brief"}.items():
        page.get_by_label("Project").select_option(label=project)
        click(page, "Search")
        expect(rows(page)).to_contain_text(text)
    page.get_by_label("Query").fill("brief billing port")
    click(page, "Search")
    expect(rows(page)).to_contain_text("Be brief")


def test_each_dispute_is_one_whole_block_with_its_group_and_project(agent, namesake, page):
    dispute(namesake, ("billing-api", "Billing API"))
    for n in range(25):
        dispute(agent, group=f"region {n}")
    blocks, headings = page.locator(".dispute"), []

    for offset, count in ((0, 25), (25, 1)):
        page.goto(f"/knowledge/contradictions?offset={offset}")
        assert [block.locator(".card").count() for block in blocks.all()] == [2] * count
        headings += blocks.locator("h2").all_inner_texts()

    assert len(set(headings)) == 26
    assert sum("work/app" in each for each in headings) == 1


def test_every_version_of_a_claim_and_an_emptied_entity_can_be_reached(agent, page):
    first, *_ = [learn(agent, f"engine {n}")[1]["id"] for n in range(12)]
    lone = learn(agent, "Perl", payload={"entity": "mailer"})[1]["id"]

    page.goto(f"/claims/{first}")
    expect(rows(page)).to_have_count(11)
    expect(rows(page).first.locator("> a")).to_have_text("engine 11")
    expect(rows(page).first.locator(".badge").first).to_have_text("current")
    expect(rows(page).last).to_contain_text("replaced by")

    agent.call("memory_forget", ids=[lone], reason="wrong")
    page.goto("/knowledge?q=mailer")
    page.get_by_role("link", name="mailer").click()
    click(page, "Go to Forgotten")
    expect(rows(page)).to_contain_text("Perl")


def test_an_alias_finds_its_entity_whose_neighbours_never_overlap(agent, page):
    said = "billing-api, also called the invoicer, is a service"
    named = {"entity": "billing-api", "type": "service", "aliases": ["invoicer"]}
    apply(agent, cite("create_entity", agent.store(said), said, **named))
    for n in range(11):
        to = f"the long-named downstream service number {n}"
        link, said = {"entity": "billing-api", "type": "calls", "to": to}, f"billing-api calls {to}"
        apply(agent, cite("create_link", agent.store(said), said, **link))

    page.goto("/knowledge?q=invoicer")
    with page.expect_navigation():
        page.get_by_role("link", name="billing-api").click()

    expect(page.get_by_text("3 more neighbours are not drawn")).to_be_visible()
    expect(rows(page)).to_have_count(11)
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 700})
        boxes = [each.bounding_box() for each in page.locator(".graph :is(a, span, strong)").all()]
        assert len(boxes) == 17
        assert not any(itertools.starmap(overlap, itertools.combinations(boxes, 2)))


def overlap(one, other):
    return all(
        min(one[at] + one[size], other[at] + other[size]) - max(one[at], other[at]) > 1
        for at, size in (("x", "width"), ("y", "height"))
    )


def test_a_search_stays_on_its_tab_marks_its_words_and_says_where_it_stops(agent, page):
    agent.call("memory_import", records=[{"content": f"Walrus {n}"} for n in range(230)])
    agent.store(f"{'We met at length, ' * 40}and walruses were counted", pinned=True, tags="#ops")

    page.goto("/memories?pinned=1")
    page.get_by_label("Query").fill("walrus")
    click(page, "Search")
    expect(page.locator(".tabs [aria-current]")).to_have_text("Pinned")
    expect(rows(page).locator("mark")).to_have_text("walruses")

    click(page, "#ops")
    page.get_by_label("Tags").fill("#ops")
    click(page, "Search")
    expect(rows(page)).to_contain_text("We met")

    page.goto("/memories?q=walrus")
    expect(page.get_by_text("may be more")).to_have_count(0)
    page.goto("/memories?q=walrus&offset=175")
    expect(page.get_by_text("its best 200 matches, and there may be more")).to_be_visible()


def test_sessions_that_share_a_key_each_show_what_they_were_given(signet, agent, page, home):
    for harness, pin in (("claude-code", "Tabs are banned"), ("codex", "Spaces are banned")):
        pinned = agent.store(pin, pinned=True)
        assert pin in Session(signet, "same", harness).start()
        signet.client(person=True).call("memory_modify", id=pinned, pinned=False, reason="test")
        chat = neutral("same", f"Hello from {harness}", harness=harness)
        import_files(agent, append(home / f"{harness}.jsonl", chat))

    for turn in turns(agent):
        page.goto(f"/sessions/{turn['id']}/injected")
        expect(page.get_by_role("heading", level=1)).to_have_text(turn["content"])
        expect(page.locator("pre")).to_have_count(1)
        assert ("Spaces" in page.inner_text("pre")) == ("codex" in turn["content"])


@pytest.fixture
def in_tokyo(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")


def test_times_and_date_filters_are_local_and_name_their_zone(in_tokyo, agent, page):
    agent.store("Released late", occurred_at="2026-03-01T20:00:00Z")

    page.goto("/memories?since=2026-03-02&until=2026-03-02")

    expect(rows(page).locator("time")).to_have_attribute("title", "2 Mar 2026, 05:00 JST")
