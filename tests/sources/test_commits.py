"""A repository's commit messages as a source."""

import shutil

import pytest

from signet_sync.sources.commits import CommitSource
from signet_sync.sources.kinds import locate
from signet_sync.sources.source import SourceUnavailable
from tests.sources.places import Repository
from tests.support.product import eventually

SETTINGS = """
[safe]
bareRepository = explicit
[log]
showSignature = true
date = relative
decorate = full
[format]
pretty = oneline
[color]
ui = always
[i18n]
logOutputEncoding = ISO-8859-1
"""


@pytest.fixture
def shop(home):
    repository = Repository(home / "shop")
    repository.add("Start the shop", "Round totals once\n\nThe café's [[cart]] rounded twice.")
    return repository


def messages(source):
    return [each.chunks[0].text for each in source.read(list(source.listing({}).items))]


def test_a_commit_keeps_its_author_date_and_hash_in_its_own_project(signet, agent, shop):
    (shop.path / "src").mkdir()
    assert signet.run("source", "add", f"git:{shop.path}/src").stdout.startswith("2 indexed")

    inside = signet.client(cwd=shop.path)
    [hit] = inside.call("memory_search", query="why were totals rounded")["hits"]
    assert (hit["kind"], hit["project"], hit["speaker"]) == ("document", "shop", "Ada Lane")
    assert hit["time"] == "2023-11-14T22:15:20Z"
    assert hit["locator"] == f"{shop.location}/{shop.git('rev-parse', 'HEAD')}"
    assert agent.search("totals") == [] and inside.call("knowledge_tree")["entities"] == []

    assert signet.json("source", "add", shop.path)["failed"] == 0  # Its files are another source.
    assert "2 commits" in signet.run("source", "list").stdout


def test_new_commits_are_followed_and_a_rebase_doubles_nothing(signet, agent, shop):
    signet.json("source", "add", shop.location, "--global")
    shop.git("switch", "--create", "topic", "HEAD~")
    shop.git("commit", "--allow-empty", "--message", "Add the wishlist")
    eventually(lambda: agent.search("wishlist"))

    shop.git("rebase", "main")
    tip = shop.git("rev-parse", "HEAD")
    shop.git("switch", "main")
    signet.json("source", "sync")

    [hit] = agent.call("memory_search", query="wishlist")["hits"]
    assert hit["locator"].endswith(tip) and len(agent.listed(kind="document")) == 3


def test_a_long_history_is_left_to_the_leader_newest_first(signet, agent, shop):
    shop.add(*(f"Change number {number}" for number in range(2400)), "Add the wishlist")

    added = signet.json("source", "add", shop.location, "--global")

    assert added["indexed"] + added["remaining"] == 2403 and added["files"] == []
    assert agent.search("wishlist")
    eventually(lambda: agent.search("totals"))


def test_the_user_s_git_settings_change_nothing(shop, home):
    shop.git("clone", "--bare", ".", home / "bare.git")
    shop.git("worktree", "add", home / "linked")
    expected = messages(CommitSource(shop.path))
    (home / ".gitconfig").write_text(SETTINGS)

    assert expected[0].endswith("The café's [[cart]] rounded twice.")
    assert (
        messages(CommitSource(shop.path)) == messages(CommitSource(home / "bare.git")) == expected
    )
    assert locate("git:linked", home) == locate("git:.git", shop.path) == shop.location
    assert locate("git:bare.git", home) == f"git:{home}/bare.git"


def test_a_clone_that_is_made_shallow_keeps_its_older_commits(shop, home):
    shop.git("clone", f"file://{shop.path}", home / "clone")
    clone, source = Repository(home / "clone"), CommitSource(home / "clone")
    clone.git("commit", "--allow-empty", "--message", "A draft")
    known = source.listing({}).items
    clone.delete_last()
    clone.git("fetch", "--depth=1")

    listing = source.listing(known)

    assert len(source.listing({}).items) == 1
    assert [listing.lacks(key) for key in known] == [True, False, False]


def test_an_enclosing_or_new_repository_does_not_stand_in_for_a_deleted_one(shop):
    inner = Repository(shop.path / "vendor")
    assert CommitSource(inner.path).listing({}).items == {}
    inner.add("An inner commit")
    known = CommitSource(inner.path).listing({}).items
    shutil.rmtree(inner.path / ".git")

    with pytest.raises(SourceUnavailable, match="cannot be listed"):
        CommitSource(inner.path).listing(known)
    Repository(inner.path)
    with pytest.raises(SourceUnavailable, match="no commits any more"):
        CommitSource(inner.path).listing(known)


def test_what_is_no_repository_is_refused_with_the_cause(signet):
    assert "not a git repository" in signet.refusal("source", "add", "git:.")
    assert "does not exist" in signet.refusal("source", "add", "git:nowhere")
    assert "clone it" in signet.refusal("source", "add", "git:https://example.com/shop.git")
