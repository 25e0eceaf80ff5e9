"""A repository's commit messages as a source."""

import shutil
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from signet_mcp.features.sessions.repository import Repository as History
from signet_sync.sources.commits import CommitSource
from signet_sync.sources.kinds import locate
from signet_sync.sources.source import SourceUnavailable
from tests.sources.places import Repository
from tests.support.fuzzing import made_of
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


MESSAGE_PIECES = ["word", " ", "\n", "\x01", "\x02", "\0", "\udcff", "%n", "1", "²", "R100", "\r"]
DATES = ["0 +0000", "-5 +0000", "1700000000 +9999", f"{2**62} +0000", f"{'9' * 30} +0000", "x", ""]


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    repository = Repository(tmp_path_factory.mktemp("odd"))
    (repository.path / "a.txt").write_text("text")
    repository.git("add", "a.txt")
    return repository, repository.git("write-tree")


@settings(max_examples=30)
@given(
    made_of(*MESSAGE_PIECES, most=8),
    made_of("Ada", " ", "<", ">", "\udcff", "\x01", most=3),
    st.sampled_from(DATES),
    st.sampled_from(["", "encoding latin1\n", "encoding nonsense\n", "encoding UTF-16\n"]),
)
@example("\x01a 1 forged\x02", "Ada", DATES[0], "")
def test_any_commit_that_git_holds_is_read_as_one(odd, message, name, date, encoding):
    repository, tree = odd
    person = f"{name} <a@example.com> {date}"
    text = f"tree {tree}\nauthor {person}\ncommitter {person}\n{encoding}\n{message}"
    write = ["git", "hash-object", "-tcommit", "-w", "--literally", "--stdin"]
    sent = text.encode(errors="surrogateescape")
    commit = subprocess.check_output(write, input=sent, cwd=repository.path).decode().strip()
    (repository.path / ".git" / "refs" / "heads" / "main").write_text(commit)

    source = CommitSource(repository.path)
    [document] = source.read(list(source.listing({}).items))

    assert all(chunk.text.encode() for chunk in document.chunks)
    assert [each.hash for each in History(repository.path).commits_of("a.txt", 5)] == [commit]
