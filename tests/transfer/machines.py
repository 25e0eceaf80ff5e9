"""Machines that sync through a git remote on the same disk."""

import subprocess


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *map(str, words)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def sync(*machines):
    return [each.person.call("sync") for each in machines][-1]


def all_history(remote):
    return git(remote, "log", "--all", "--patch")
