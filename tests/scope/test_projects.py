import shutil
import subprocess

import duckdb
import pytest

from signet_mcp.errors import SignetError
from tests.capture.chats import import_files, said, say


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(
        ["git", *identity, *map(str, words)], cwd=folder, check=True, capture_output=True
    )


def repository(folder, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def test_subfolders_worktrees_and_local_clones_share_but_namesakes_do_not(signet, home):
    first, namesake = repository(home / "a" / "app"), repository(home / "b" / "app")
    (first / "src").mkdir()
    git(first, "worktree", "add", home / "feature")
    git(home, "clone", first, home / "copy")
    saved = signet.client(cwd=first).store("First")
    other = signet.client(cwd=namesake).store("Second")

    for folder in (first / "src", home / "feature", home / "copy"):
        assert signet.client(cwd=folder).listed() == [saved]
    assert signet.client(cwd=namesake).listed() == [other]
    with pytest.raises(SignetError, match="Several projects are named 'app'"):
        signet.client(cwd=home).listed(project="app")


def test_clones_match_however_the_remote_is_spelt_and_its_password_is_not_kept(signet, home):
    spellings = [
        "https://me:hunter2pass@example.com/Team/App.git",
        "git@example.com:team/app",
        "ssh://git@example.com:2222/team/app.git/",
    ]
    folders = [repository(home / str(n), url) for n, url in enumerate(spellings)]
    saved = signet.client(cwd=folders[0]).store("Shared")

    assert [signet.client(cwd=folder).listed() for folder in folders] == [[saved]] * 3
    [project] = signet.json("project", "list")["projects"]
    assert "remote:example.com/team/app" in project["aliases"]
    assert "hunter2pass" not in str(project)


def test_git_init_and_a_later_remote_orphan_nothing(signet, agent, home):
    before = agent.store("From before git")
    clone = signet.client(cwd=repository(home / "clone", "git@example.com:team/app"))
    cloned = clone.store("From the clone")

    repository(signet.project)
    assert agent.listed() == [before]
    git(signet.project, "remote", "add", "origin", "https://example.com/team/app")
    assert agent.listed() == clone.listed() == [cloned, before]


def test_merging_joins_two_projects_for_good(signet, agent, home):
    here, there = agent.store("Here"), agent.store("There", project="legacy")
    assert agent.listed() == [here]

    signet.json("project", "merge", "legacy", signet.project)
    signet.stop()
    assert agent.listed() == [there, here]
    assert "no project 'nowhere'" in signet.refusal("project", "merge", "nowhere", ".")


def history(folder, remote, text):
    """A repository whose first commit is its own."""
    folder.mkdir(parents=True)
    (folder / "README").write_text(text)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    git(folder, "remote", "add", "origin", f"git@example.com:{remote}")
    return folder


def texts(signet, folder):
    return {each["content"] for each in signet.client(cwd=folder).call("memory_list")["memories"]}


def test_a_folder_that_gets_an_unrelated_repository_is_another_project(signet, home):
    cases = [
        (lambda f, remote: history(f, remote, remote), "acme/billing", "globex/shop"),
        (lambda f, remote: history(f, remote, remote), "acme/api", "globex/api"),
        (lambda f, remote: repository(f, f"git@example.com:{remote}"), "acme/one", "acme/two"),
        (lambda f, remote: repository(f, home / remote), "served/a.git", "served/b.git"),
    ]
    for number, (make, first, second) in enumerate(cases):
        review = make(home / f"review{number}", first)
        signet.client(cwd=review).store(f"Of {first}")
        shutil.rmtree(review)

        assert texts(signet, make(review, second)) == set()
        signet.client(cwd=review).store(f"Of {second}")
        for name, remote in [("old", first), ("new", second)]:
            assert texts(signet, make(home / f"{name}{number}", remote)) == {f"Of {remote}"}


def test_a_renamed_remote_and_a_fork_stay_the_same_project(signet, home):
    work = history(home / "work", "acme/billing", "billing")
    signet.client(cwd=work).store("Kept")

    git(work, "remote", "set-url", "origin", "git@example.com:initech/invoices")
    assert texts(signet, work) == {"Kept"}
    git(home, "clone", work.rename(home / "aside"), work)
    git(work, "remote", "set-url", "origin", "git@example.com:me/my-fork")
    assert texts(signet, work) == {"Kept"}

    shutil.rmtree(work)
    history(work, "me/squashed", "no shared commit")
    git(work, "remote", "add", "upstream", "git@example.com:acme/billing")
    assert texts(signet, work) == {"Kept"}
    shutil.rmtree(work)
    assert texts(signet, repository(work)) == set()


def test_an_excluded_folder_stays_excluded_whatever_is_put_in_it(signet, home):
    review = history(home / "review", "acme/billing", "billing")
    signet.client(cwd=review).call("project_exclude")
    shutil.rmtree(review)

    client = signet.client(cwd=history(review, "globex/shop", "shop"))
    for name in ("review", "open"):
        say(home / f"{name}.jsonl", home / name, f"Said in {name}")
        import_files(client, home / f"{name}.jsonl")
    assert said(client) == ["Said in open"]
    client.store("Saved by hand")

    projects = signet.client().call("project_list")["projects"]
    assert [project["excluded"] for project in projects] == [False, True, True]


def test_a_project_imported_by_name_belongs_to_the_first_folder_of_that_name(signet, agent, home):
    agent.store("Imported", project="Ledger")

    assert texts(signet, repository(home / "a" / "ledger")) == {"Imported"}
    assert texts(signet, repository(home / "b" / "ledger")) == set()
    assert texts(signet, home / "a" / "ledger") == {"Imported"}


def test_splitting_undoes_a_merge_and_lists_what_was_saved_since(signet, agent, home):
    other = repository(home / "other")
    agent.store("Here")
    signet.client(cwd=other).store("There")
    agent.call("project_merge", source="other", target=".")
    since = signet.client(cwd=other).store("Since")

    split = signet.json("project", "split", other)

    assert (split["moved"], [row["id"] for row in split["rows"]]) == (0, [since])
    assert (texts(signet, other), texts(signet, signet.project)) == ({"There"}, {"Here", "Since"})
    assert agent.call("project_split", part=split["id"], move=[since])["moved"] == 1
    signet.stop()
    assert (texts(signet, other), texts(signet, signet.project)) == ({"There", "Since"}, {"Here"})
    with pytest.raises(SignetError, match="no merged part"):
        agent.call("project_split", part=str(other))


@pytest.mark.parametrize("has_another_clone", [False, True])
def test_splitting_undoes_what_a_reused_folder_merged_in_the_first_release(
    signet, home, has_another_clone
):
    review = history(home / "review", "acme/billing", "billing")
    client = signet.client(cwd=review)
    client.store("Of acme")
    if has_another_clone:
        assert texts(signet, history(home / "billing", "acme/billing", "billing")) == {"Of acme"}
    [project] = client.call("project_list")["projects"]
    signet.stop()
    shutil.rmtree(review)
    history(review, "globex/shop", "shop")
    with duckdb.connect(str(signet.workspace.database)) as database:  # As that release left it.
        database.execute("DELETE FROM checkouts")
        alias = "remote:example.com/globex/shop"
        database.execute("INSERT INTO project_aliases VALUES (?, ?)", [alias, project["id"]])
    saved = client.store("Of globex")
    assert texts(signet, review) == {"Of acme", "Of globex"}

    part = {"part": "https://example.com/globex/shop.git"} if has_another_clone else {}
    split = client.call("project_split", **part)

    assert [row["id"] for row in split["rows"]] == [saved] * has_another_clone
    if has_another_clone:
        client.call("project_split", move=[saved])
    assert texts(signet, review) == {"Of globex"}
    assert texts(signet, history(home / "again", "acme/billing", "billing")) == {"Of acme"}
