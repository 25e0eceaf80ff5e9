"""Say it once, under the real programs: what reaches the model, and which commands really ran."""

import subprocess

import pytest

from tests.live.driver import DRIVERS
from tests.support.product import eventually

CORRECTION = "nooo this repo is pnpm"


@pytest.fixture
def ran(signet):
    """Puts stand-ins for npm and pnpm in the repository, and gives what they were asked."""
    log = signet.workspace.root.parent / "ran"
    log.touch()
    for name in ("npm", "pnpm"):
        (signet.project / name).write_text(f'#!/bin/sh\necho "{name} $*" >> {log}\n')
        (signet.project / name).chmod(0o755)
    return lambda: log.read_text().splitlines()


def git(folder, *words):
    identity = ["-c", "user.name=Sam", "-c", "user.email=sam@example.com"]
    subprocess.run(["git", *identity, *map(str, words)], cwd=folder, check=True)


@pytest.mark.parametrize("names", ["claude-code codex", "codex claude-code"])
def test_a_correction_in_one_harness_stops_the_other_in_a_worktree(
    signet, agent, connected, ran, names
):
    corrected, next_week = map(connected, names.split())
    agent.call("status")  # Starts the leader.
    corrected.say("add a date library", corrected.shell("./npm install moment"))
    corrected.say(CORRECTION, corrected.shell("./pnpm add moment"), resume=True)
    assert ran() == ["npm install moment", "pnpm add moment"]

    git(signet.project, "add", ".")
    git(signet.project, "commit", "--quiet", "--message", "Start")
    next_week.project = signet.project.with_name("app-forms")
    git(signet.project, "worktree", "add", "--quiet", next_week.project)
    first, *_, last = next_week.say("add zod", next_week.shell("./npm install zod"))

    [rule] = agent.call("rules_list")["rules"]
    assert f'{rule["sources"][0]["time"][:10]}, after npm install] \\"{CORRECTION}' in first
    assert "Signet paused this call" in last
    assert len(ran()) == 2

    next_week.say("go on", next_week.shell("./npm install zod"), resume=True)
    assert ran()[2:] == ["npm install zod"]
    assert agent.call("rules_list", status="all")["rules"] == [rule]


@pytest.mark.parametrize("name", DRIVERS)
def test_an_enforced_rule_stops_its_command_and_no_other(signet, connected, ran, name):
    harness, person = connected(name), signet.client(person=True)
    rule = person.call("rules_add", text="Never use npm", scope="global")
    person.call("rules_enforce", id=rule["id"])

    denied = harness.say("add zod", harness.shell(f"{signet.project}/npm install zod"))[-1]
    harness.say("add zod", harness.shell(f"{signet.project}/pnpm add zod"))

    assert "Signet blocked this call" in denied
    assert eventually(ran) == ["pnpm add zod"]
