"""Play each scenario's sessions through the hooks, then see what new sessions are given."""

import json
import re
from collections import Counter
from pathlib import Path

from evals.hooked import Home, Json, Session, fresh_home


def measure(path: Path, *, with_model: bool, show: bool) -> Json:
    tally, sizes = Counter[str](), list[int]()
    for scenario in json.loads(path.read_text()):
        with fresh_home(with_model=with_model) as home:
            for session in scenario["sessions"]:
                Session(home, home.repository(session["project"])).play(session["steps"])
            for check in scenario["checks"]:
                given, faults = _check(home, check, tally)
                sizes.append(len(given.encode()))
                if show and faults:
                    print(f"--- {scenario['name']}: {check['prompt']}", given, *faults, sep="\n")
    return dict(tally) | {"mean_bytes": sum(sizes) // len(sizes), "most_bytes": max(sizes)}


def _check(home: Home, check: Json, tally: Counter[str]) -> tuple[str, list[str]]:
    folder = home.repository(check["project"])
    session = Session(home, folder)
    given = session.start() + session.prompt(check["prompt"])
    missed = [each for each in check["needs"] if not re.search(each, given, re.IGNORECASE)]
    wrong = [each for each in check["never"] if re.search(each, given, re.IGNORECASE)]
    tally.update(needed=len(check["needs"]), delivered=len(check["needs"]) - len(missed))
    tally.update(sessions=1, sessions_given_something_wrong=bool(wrong))
    faults = [*(f"MISSED {each}" for each in missed), *(f"WRONG {each}" for each in wrong)]
    for call in check["calls"]:
        # Each in a session of its own, since an action is paused once in a session.
        is_paused = Session(home, folder).attempt(call).get("permissionDecision") == "deny"
        kind = "repeats" if call["repeat"] else "innocent"
        tally.update({kind: 1, f"{kind}_paused": int(is_paused)})
        faults += [f"CALL {call}"] * (is_paused != call["repeat"])
    return given, faults
