"""Sync and auto-commit under the git settings that people have."""

import subprocess
from contextlib import suppress

import pytest

from signet_sync.git import Exchange, Overtaken, commit_own_files, discard_if_damaged

SETTINGS = [
    ["safe.bareRepository=explicit"],
    ["commit.gpgSign=true", "push.gpgSign=true", "log.showSignature=true", "gpg.program=false"],
    ["core.hooksPath=~/hooks"],
    ["init.templateDir=~"],
    ["push.pushOption=ci.skip", "push.recurseSubmodules=on-demand", "submodule.recurse=true"],
    ["color.ui=always", "log.follow=true", "diff.orderFile=.order", "log.showRoot=false"],
    ["core.autocrlf=true", "core.safecrlf=true"],
    ["user.useConfigOnly=true", "user.email=me@example.com"],
]


def git(*words):
    return subprocess.check_output(["git", *words], text=True)


def make_remote(home, *options):
    git("init", "--quiet", "--bare", *options, home / "remote.git")
    git("--git-dir", home / "remote.git", "config", "core.hooksPath", "hooks")  # As on a server.
    return str(home / "remote.git")


def assert_logs_travel(home, remote):
    a, b = (Exchange(home / name, remote, "main") for name in "ab")
    with suppress(Overtaken):
        a.publish(None, {"log/1": b"one\n"}, "First")
    tip = a.publish(a.fetch(), {"log/1": b"one\n", "log/2": b"two\n"}, "Second")
    assert b.fetch() == tip
    blobs = [blob for _, blob in b.logs_since(None, tip)]
    assert list(b.read(blobs)) == [b"one\n", b"two\n"]
    assert not discard_if_damaged(home / "b")


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: settings[0])
def test_sync_and_auto_commit_work_whatever_the_users_settings(home, settings):
    remote = make_remote(home)
    (home / "hooks").mkdir()
    for name in ("pre-commit", "prepare-commit-msg", "pre-push", "reference-transaction"):
        (home / "hooks" / name).write_text("#!/bin/sh\nexit 1\n")
        (home / "hooks" / name).chmod(0o755)
    (root := home / ".agents").mkdir()
    (root / "AGENTS.md").write_text("Use tabs.\n")
    for setting in settings:
        git("config", "--global", *setting.split("="))

    assert_logs_travel(home, remote)
    assert commit_own_files(root, []) == ["AGENTS.md"]
    assert git("-C", root, "cat-file", "blob", "HEAD:AGENTS.md") == "Use tabs.\n"


@pytest.mark.parametrize(("default", "remotes"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_sync_uses_the_remotes_hash_and_not_the_users_default(home, monkeypatch, default, remotes):
    monkeypatch.setenv("GIT_DEFAULT_HASH", default)
    assert_logs_travel(home, make_remote(home, f"--object-format={remotes}"))
