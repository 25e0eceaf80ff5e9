"""`signet stats`: what was learned, what was given, and what the user had to say again."""

from evals.hooked import Home, Session

CORRECTION = [
    {"user": "add a date library"},
    {"run": "npm install moment"},
    {"user": "nooo this repo is pnpm"},
    {"run": "pnpm add moment"},
]


def test_stats_count_what_was_learned_given_and_said_again(signet, agent, home):
    (signet.project / ".git").mkdir()
    assert "Learned: 0 rules, 0 candidates, 0 claims, 0 memories." in signet.run("stats").stdout
    agent.store("The kiln is in the yard.")
    for _ in range(2):
        Session(Home(home), signet.project).play(CORRECTION)
    later = Session(Home(home), signet.project)
    later.start()
    assert later.attempt({"run": "npm install zod"})["permissionDecision"] == "deny"

    stats = signet.json("stats", "--days", "7")

    assert (stats["learned"]["rules"], stats["learned"]["memories"]) == (1, 1)
    [repeated] = stats["said_again"]
    assert (repeated["rule"], repeated["times"]) == ("This repo is pnpm", 2)
    given, days = stats["given"], stats["by_day"]
    sizes = [each["size"] for each in agent.call("context_injections", limit=100)["injections"]]
    assert (given["count"], given["bytes"]) == (len(sizes), sum(sizes))
    assert (given["sessions"], given["paused"], given["blocked"]) == (3, 1, 0)
    assert given["by_moment"]["start"]["count"] == 3
    totals = [sum(day[name] for day in days) for name in ("bytes", "rules", "said_again", "paused")]
    assert (len(days), totals) == (7, [given["bytes"], 1, 1, 1])
    assert "This repo is pnpm" in signet.run("stats").stdout

    elsewhere = Home(home).repository("other")
    assert signet.json("stats", cwd=elsewhere)["given"]["bytes"] == 0
    assert signet.json("stats", "--all-projects", cwd=elsewhere)["given"] == given
    assert "days" in signet.refusal("stats", "--days", "31")
