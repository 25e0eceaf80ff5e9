"""The GitHub source against the mock, with no leader: paging, change, limits, tokens and faults."""

import random
import time
from contextlib import closing
from pathlib import Path

import pytest

from signet_sync.errors import SyncError
from signet_sync.sources import http
from signet_sync.sources.github import api, feeds, walk
from signet_sync.sources.github.source import GitHubSource
from signet_sync.sources.remote import Access, RateLimited
from signet_sync.sources.source import SourceUnavailable
from tests.sources.github_mock import SECONDARY, TOKEN, GitHub, Mirror, Reply, fill


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr(http, "RETRY_SECONDS", (0, 0))
    with GitHub() as github:
        yield github


@pytest.fixture
def mirror(github):
    return Mirror(github)


@pytest.fixture
def small_pages(monkeypatch):
    for module in (feeds, walk):
        monkeypatch.setattr(module, "ROWS", 6)
    monkeypatch.setattr(feeds, "NEWEST_ROWS", 3)
    monkeypatch.setattr(feeds.Reviews, "rows", 4)
    monkeypatch.setattr(feeds.Discussions, "rows", 4)


def fail(github, path, reply, times=10**6):
    """The next requests whose path ends so."""
    left = iter(range(times, 0, -1))
    github.fault = lambda asked, query: reply if asked.endswith(path) and next(left, 0) else None


@pytest.mark.parametrize(
    ("written", "location"),
    [
        ("Acme/App", "acme/app"),
        (" acme/app.git/ ", "acme/app"),
        ("acme/.github", "acme/.github"),
        ("github.com/acme/app", "acme/app"),
        ("https://www.github.com/acme/app/pull/7#issuecomment-1", "acme/app"),
        ("git@github.com:acme/app.git", "acme/app"),
        ("ssh://git@code.example:2222/acme/app", "code.example/acme/app"),
        ("code.example:8443/acme/app", "code.example:8443/acme/app"),
    ],
)
def test_every_spelling_of_a_repository_is_one_location(written, location):
    assert GitHubSource.locate(f"github:{written}", Path()) == f"github:{location}"


@pytest.mark.parametrize(
    "written",
    [
        *("", "acme", "acme/*", "acme/..", "a b/c", "https://me:word@github.com/acme/app"),
        *("github.com/acme", "acme/app/issues", "acme/app/pull/7"),
    ],
)
def test_what_names_no_repository_is_refused_without_quoting_it(written):
    with pytest.raises(SyncError, match="github:OWNER/REPO") as refusal:
        GitHubSource.locate(f"github:{written}", Path())
    assert "word" not in str(refusal.value)


@pytest.mark.parametrize(
    ("host", "address", "variable"),
    [
        ("github.com", "https://api.github.com/", "GH_TOKEN"),
        ("acme.ghe.com", "https://api.acme.ghe.com/", "GH_TOKEN"),
        ("code.example", "https://code.example/api/v3/", "GH_ENTERPRISE_TOKEN"),
        ("api.github.com.example", "https://api.github.com.example/api/v3/", "GH_ENTERPRISE_TOKEN"),
    ],
)
def test_each_host_has_its_address_and_its_own_token(host, address, variable):
    assert (api.api_of(host), api.host_of(address)) == (address, host)
    variables = {name: name for name in ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN")}
    with closing(api.Api(address, Access(environment=variables))) as client:  # It calls nothing.
        assert client.variable == variable


def test_each_kind_of_post_says_what_it_is_and_keeps_its_author_date_and_link(github, mirror):
    issue = github.issue("Slow start", "It takes\r\na minute", labels=[{"name": "bug"}])
    github.edit(issue, state="closed", state_reason="not_planned")
    github.comment(issue, "Same here", by=None, standing="NONE")
    github.issue("Only a title")
    pull = github.pull("Cache it", "<!-- Describe -->\nAdds a cache", state="closed", merged=True)
    hunk = "@@ -1 +1 @@\n-old()\n+new()"
    asked = github.line_comment(pull, "Why new?", "src/a.py", original_line=4, diff_hunk=hunk)
    github.line_comment(pull, "Old leaks", "src/a.py", in_reply_to_id=asked.id, diff_hunk=hunk)
    github.review(pull, "Needs a test", "CHANGES_REQUESTED", standing="OWNER")
    github.review(pull, "", "APPROVED")
    github.review(pull, "A draft", "PENDING")
    question = github.discussion("Which cache?", "Redis or disk")
    github.comment(github.comment(question, "Disk", isAnswer=True), "Thanks")
    github.comment(question, "Buy pills", minimizedReason="spam")

    assert mirror.read() == []

    assert sorted(filter(None, mirror.texts().values())) == [
        "Comment on discussion #4 (by a member): Which cache?\n\nThanks",
        "Comment on discussion #4 (the accepted answer, by a member): Which cache?\n\nDisk",
        "Comment on issue #1: Slow start\n\nSame here",
        "Discussion #4 (open, by a member): Which cache?\n\nRedis or disk",
        "Issue #1 (closed as not planned, by a member): Slow start\n\nIt takes\na minute",
        "Issue #2 (open, by a member): Only a title",
        "Pull request #3 (merged, by a member): Cache it\n\nAdds a cache",
        "Review comment on src/a.py:4 in pull request #3 (by a member): Cache it\n\nWhy new?"
        "\n\n```diff\n-old()\n+new()\n```",
        "Review of pull request #3 (changes requested, by the owner): Cache it\n\nNeeds a test",
        "Review reply on src/a.py in pull request #3 (by a member): Cache it\n\nOld leaks",
    ]
    document = mirror.documents[github.key(asked)]
    assert (document.author, document.path) == ("@ada", "src/a.py")
    assert (document.time.timestamp(), document.link) == (asked.created, github.link(asked))
    assert mirror.documents["issues/1"].tags == ["bug"]


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("a <!-- hidden\nwords --> b", "a  b"),
        ("a\n<!-- never closed\nb", "a"),
        ("a comment opens with <!-- and so on", "a comment opens with <!-- and so on"),
        ("`<!-- code -->`\n```\n<!-- more -->\n```", "`<!-- code -->`\n```\n<!-- more -->\n```"),
    ],
)
def test_only_what_the_page_shows_is_read(github, mirror, body, shown):
    github.issue("Title", body)
    mirror.read()
    assert mirror.texts()["issues/1"].partition("\n\n")[2] == shown


def test_requests_follow_pages_and_changes_but_not_size(github, mirror):
    fill(github, 1500)

    mirror.read()
    assert mirror.is_true() and len(github.seen) <= 1500 / 100 + 20
    assert not any(each.status != 200 for each in github.seen)

    allowance = github.allowance["core"]
    mirror.read()
    assert [each.status for each in github.seen] == [304, 304, 304, 304, 200]
    assert github.allowance["core"] == allowance

    oldest = next(post for post in github.posts.values() if post.kind == "issue")
    for number in range(40):
        github.comment(oldest, f"Again {number}")
    mirror.read()
    assert mirror.is_true() and len(github.seen) <= 7
    assert [each.path for each in github.seen if "since" in each.query] == [
        "/repos/acme/app/issues/comments"
    ]


def test_long_threads_are_paged_within_a_page(github, mirror):
    pull, question = github.pull("Big"), github.discussion("Long")
    for number in range(135):
        github.review(pull, f"Review {number}")
        last = github.comment(question, f"Comment {number}")
    for number in range(125):
        github.comment(last, f"Reply {number}")

    assert mirror.read() == [] and mirror.is_true()


@pytest.mark.parametrize("announces_end", [True, False])
@pytest.mark.parametrize("tick", [1, 600])
def test_a_listing_that_github_cuts_short_is_read_from_its_other_end(
    github, mirror, small_pages, announces_end, tick
):
    github.most_pages, github.announces_end, github.tick = 2, announces_end, tick
    issue = github.issue("Busy")
    comments = [github.comment(issue, f"Comment {number}") for number in range(50)]

    assert mirror.read() == [] and mirror.is_true()
    github.delete(comments[20])
    assert mirror.read(full=True) == [] and mirror.is_true()


@pytest.mark.parametrize("status", [301, 404, 410])
def test_an_issue_that_is_transferred_or_deleted_goes_with_its_comments(github, mirror, status):
    github.comment(github.issue("Stays"), "So does this")
    github.comment(leaving := github.issue("Leaves"), "So does this")
    mirror.read()

    github.delete(leaving, status)
    mirror.read()

    assert mirror.is_true() and len(mirror.known) == 2
    assert not any("other" in each.path for each in github.seen)


def test_an_old_deletion_is_found_by_the_daily_walk(github, mirror, small_pages, monkeypatch):
    fill(github, 200)
    mirror.read()
    for kind in ("comment", "line", "review", "answer", "discussion", "issue"):
        github.delete(next(post for post in github.posts.values() if post.kind == kind))
    mirror.read()
    assert not mirror.is_true()

    tomorrow = time.time() + 86_401
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    mirror.read()

    assert mirror.is_true()


def test_a_row_that_a_listing_misses_is_kept_while_github_still_has_it(github, mirror):
    github.issue("Stays")
    mirror.read()
    fail(github, "/issues", Reply(200, []))

    mirror.read(full=True)

    assert mirror.is_true() and "/repos/acme/app/issues/1" in [each.path for each in github.seen]


def test_a_repository_that_goes_out_of_sight_during_a_walk_purges_nothing(github, mirror):
    github.issue("Stays")
    mirror.read()

    def vanish(path, query):
        if path.endswith("/issues"):
            github.name, github.id = "acme/hidden", 1
            return Reply(200, [])
        return None

    github.fault = vanish
    assert "no repository acme/app any more" in mirror.read(full=True)[0]
    assert mirror.known.keys() == {"issues/1"}


@pytest.mark.parametrize("is_taken", [False, True])
def test_a_renamed_repository_is_followed_even_if_a_stranger_takes_its_name(
    github, mirror, is_taken
):
    github.issue("Before")
    mirror.read()
    github.rename("acme/shop")
    if is_taken:
        github.strangers.add("acme/app")
    github.discussion("After")

    assert mirror.read() == [] and mirror.is_true()
    assert mirror.documents["issues/1"].link == "https://github.com/acme/shop/issues/1"


@pytest.mark.parametrize("resource", ["core", "graphql"])
def test_a_spent_allowance_ends_the_walk_which_goes_on_where_it_was(github, mirror, resource):
    fill(github, 900)
    whole = Mirror(github)
    whole.read()
    needed, asked, stops = len(github.seen), 0, 0

    while not mirror.is_true():
        github.allowance[resource] = 3
        try:
            mirror.read()
        except RateLimited as limit:
            assert 3590 < limit.seconds < 3610
            stops += 1
        # It stops on the header, before it is refused.
        assert {each.status for each in github.seen} <= {200, 304}
        asked += sum(each.status == 200 for each in github.seen)

    assert stops and asked <= needed + stops


@pytest.mark.parametrize(
    ("path", "reply", "seconds"),
    [
        ("/issues", Reply(403, SECONDARY, {"Retry-After": 90}), 90),
        ("/issues", Reply(429, SECONDARY, {"Retry-After": 90}), 90),
        ("/issues", Reply(403, SECONDARY), None),
        ("/issues", Reply(429, b"<html>", {"Retry-After": "soon"}), None),
        ("/graphql", Reply(200, {"errors": [{"type": "RATE_LIMITED"}]}), None),
        ("/graphql", Reply(403, SECONDARY, {"Retry-After": 90}), 90),
    ],
)
def test_nothing_is_sent_after_a_secondary_limit(github, mirror, path, reply, seconds):
    fail(github, path, reply)
    with pytest.raises(RateLimited) as limit:
        mirror.read()
    assert limit.value.seconds == seconds
    assert [each.path.endswith(path) for each in github.seen][-2:] == [False, True]


def test_an_allowance_that_another_program_spent_is_waited_for(github, mirror):
    github.allowance["core"] = 0
    with pytest.raises(RateLimited) as limit:
        mirror.read()
    assert limit.value.seconds > 3500 and len(github.seen) == 1


@pytest.mark.parametrize("reply", [Reply(429, SECONDARY, {"Retry-After": 0}), Reply(502, b"")])
def test_a_passing_refusal_is_tried_again(github, mirror, reply):
    github.issue("Stays")
    fail(github, "/issues", reply, times=2)
    assert mirror.read() == [] and mirror.is_true()


def test_a_query_that_is_too_heavy_is_asked_in_smaller_pages(github, mirror):
    for number in range(20):
        github.discussion(f"Topic {number}")
    github.fault = lambda path, query: (
        Reply(502, b"") if query.get("variables", {}).get("first", 0) > 5 else None
    )
    assert mirror.read() == [] and mirror.is_true()


@pytest.mark.parametrize(
    ("path", "reply", "said"),
    [
        ("/issues", Reply(403, {"message": "Resource not accessible"}), "read access"),
        ("/issues", Reply(500, b""), "answered 500"),
        ("/issues", Reply(200, b"<html>Sign in"), "did not answer in JSON"),
        ("/issues", Reply(200, b"[", {"Content-Length": 99}), "broke off"),
        ("/issues", Reply(200, {"rows": []}), "did not answer as GitHub does"),
        ("/issues", Reply(200, [{"html_url": None}]), "did not answer as GitHub does"),
        ("/graphql", Reply(200, {"data": None, "errors": [{"type": "FORBIDDEN"}]}), "read access"),
        ("/graphql", Reply(200, {"data": {}, "errors": [{"message": "x"}]}), "could not finish"),
        ("/graphql", Reply(200, {"data": {"repository": None}}), "did not answer as GitHub does"),
    ],
)
def test_a_part_that_fails_is_named_purges_nothing_and_stops_no_other(
    github, mirror, path, reply, said
):
    fill(github, 40)
    mirror.read()
    before = set(mirror.known)
    fail(github, path, reply)
    late = github.comment(github.posts[min(github.posts)], "Late")

    problems = mirror.read(full=True)

    assert problems and all(said in each and "acme/app" in each for each in problems)
    assert set(mirror.known) == before | {github.key(late)}
    github.fault = lambda path, query: None
    assert mirror.read() == [] and mirror.is_true()


def test_a_listing_that_links_to_itself_ends(github, mirror):
    github.issue("Stays")
    link = {"Link": f'<{github.url}/repos/acme/app/issues?page=2>; rel="next"'}
    fail(github, "/issues", Reply(200, [], link))
    assert "the same page twice" in mirror.read()[0]


@pytest.mark.parametrize("status", [200, 301])
def test_the_token_follows_no_link_or_redirect_to_another_host(github, mirror, status):
    with GitHub() as other:
        place = f"{other.url}/repos/acme/app/issues"
        headers = {"Link": f'<{place}>; rel="next"', "Location": place}
        fail(github, "/issues", Reply(status, [], headers))

        assert "another host, which was not called" in mirror.read()[0]
        assert other.seen == []
    assert {each.token for each in github.seen} == {f"Bearer {TOKEN}"}


def test_a_token_that_has_expired_purges_nothing(github, mirror):
    github.issue("Stays")
    mirror.read()
    github.token = "renewed"

    with pytest.raises(SourceUnavailable, match=r"may have expired.*Replace it in the vault"):
        mirror.read()
    assert mirror.is_true()


def test_with_no_token_a_public_repository_is_read_and_the_rest_is_named(github):
    github.issue("Open")
    github.discussion("Needs a token")
    mirror = Mirror(github, token=None)
    with pytest.raises(SourceUnavailable, match=r"or it is private.*signet secret put"):
        mirror.read()

    github.is_private = False
    [problem] = mirror.read()
    assert "reviews and discussions" in problem and mirror.known.keys() == {"issues/1"}

    mirror.token = TOKEN
    assert mirror.read() == [] and mirror.is_true()


@pytest.mark.parametrize("seed", range(12))
def test_whatever_happens_between_and_during_walks_the_copy_ends_true(
    github, mirror, small_pages, seed
):
    """Nothing that GitHub has is ever purged, and a poll alone brings every new post."""
    chance = random.Random(seed)
    github.tick, github.most_pages = chance.choice([1, 50, 600]), chance.choice([3, 300])
    github.announces_end = chance.random() < 0.5
    fill(github, 80, chance)

    def happen(path="", query=None):
        post, roll = chance.choice(list(github.posts.values())), chance.random()
        if roll < 0.2:
            fill(github, 3, chance)
        elif roll < 0.3:
            github.edit(post, f"Edited {roll}")
        elif roll < 0.35 and post.kind != "pull":
            github.delete(post)
        elif path and roll < 0.4:
            return chance.choice([Reply(403, SECONDARY), Reply(422, {}), Reply(200, b"")])
        return None

    github.fault = happen
    for _ in range(6):
        happen()
        try:
            mirror.read(full=chance.random() < 0.2, most_pages=chance.randrange(1, 80))
        except (RateLimited, SourceUnavailable):
            continue
    github.fault = lambda path, query: None
    assert not mirror.purged & {github.key(post) for post in github.posts.values()}

    assert mirror.read(full=True) == [] and mirror.is_true()
    fill(github, 60, chance)
    assert mirror.read() == [] and mirror.is_true()
