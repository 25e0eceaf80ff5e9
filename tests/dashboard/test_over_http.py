import re

import httpx2


def test_only_its_owners_browser_can_read_or_change_anything(agent, launch_url, browser):
    saved = agent.store("Precious")
    assert launch_url.startswith("http://127.0.0.1:")
    shown = browser.get(f"/memories/{saved}")
    assert "Precious" in shown.text
    assert "default-src 'none'" in shown.headers["content-security-policy"]
    form = {"form_token": re.search(r'name="form_token" value="([^"]+)"', shown.text)[1]}
    forget = f"/memories/{saved}/forget"

    with httpx2.Client(base_url=browser.base_url, trust_env=False) as stranger:
        for path in ("/", "/?token=wrong", "/?token=é", "/static/keys.js"):
            assert stranger.get(path).status_code == 401
        assert stranger.post(forget, data=form).status_code == 401
    assert browser.get("/", headers={"Host": "rebound.example"}).status_code == 403
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert browser.post(forget, data=form, headers={"Origin": origin}).status_code == 403
    assert browser.post(forget, data={"form_token": "guess"}).status_code == 403
    assert browser.post(forget, content=b"x" * 5_000_000).status_code == 413
    assert browser.get(forget).status_code == 200
    assert agent.listed() == [saved]

    assert browser.post(forget, data=form).status_code == 303
    assert agent.listed() == []


def test_lists_are_paged_and_a_refusal_keeps_what_was_typed(signet, agent, browser):
    agent.call("memory_import", records=[{"content": f"Walrus {n}"} for n in range(60)])

    for first in ("/memories", "/memories?q=walrus"):
        pages, path = [], first
        while path:
            html = browser.get(path).text
            pages.append(re.findall(r"Walrus(?:</mark>)? (\d+)", html))
            following = re.search(r'rel="next" href="([^"]+)"', html)
            path = following and following[1].replace("&amp;", "&")
        assert [len(page) for page in pages] == [25, 25, 10]
        assert len({number for page in pages for number in page}) == 60
    assert "not a date" in browser.get("/memories?since=soon").text
    assert browser.get("/memories?offset=-x").status_code == 200

    token = re.search(r'name="form_token" value="([^"]+)"', browser.get("/memories/new").text)[1]
    signet.configure("frozen", True)
    refused = browser.post("/memories", data={"form_token": token, "content": "A long thought"})
    assert "frozen" in refused.text and "A long thought" in refused.text


def test_empty_pages_say_what_to_do_next(browser):
    advice = {
        "/": "signet setup",
        "/memories": "signet import memories",
        "/forgotten": "30 days",
        "/sessions": "signet import history",
        "/knowledge": "signet dream",
        "/knowledge/contradictions": "for you to choose",
        "/review": "Nothing waits",
        "/review?rejected=1": "change your mind",
        "/decisions": "is listed here",
        "/rules": "Correct an agent",
        "/rules?status=candidate": "for you to decide",
        "/files": "Name one",
        "/sources": "signet source add",
        "/tokens": "signet token create",
    }
    assert [path for path, words in advice.items() if words not in browser.get(path).text] == []


def test_a_vault_value_in_older_text_is_never_shown(signet, agent, browser):
    saved = agent.store("The router is reached with tangerine-otter-42 from the office")
    signet.configure("secrets.keychain", False)
    signet.json("secret", "put", "ROUTER", stdin="tangerine-otter-42")

    for shown in (browser.get(f"/memories/{saved}").text, signet.run("recall", "router").stdout):
        assert "The router is reached" in shown and "tangerine-otter-42" not in shown
