import subprocess

import pytest

from signet_mcp.errors import SignetError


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
