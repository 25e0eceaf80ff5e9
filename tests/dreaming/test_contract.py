"""What every model dreamer does, however its model is reached."""

import os
import signal
from pathlib import Path

import pytest

from signet_mcp.features.dreaming.models.dreamer import PROVIDERS
from tests.dreaming.dreams import believed, dream, passes, pending
from tests.dreaming.scripted_model import TOKENS, Reply, claiming
from tests.support.product import eventually

TEXT = "The kiln reaches 1200 degrees on Fridays"
TRUE, INVENTED = (TEXT, "1200 degrees"), ("The kiln is painted green", "green")
every_provider = pytest.mark.parametrize("provider", PROVIDERS)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@every_provider
def test_an_invented_quote_is_repaired_once_and_the_cost_is_counted(signet, agent, model):
    (signet.workspace.root / "DREAMING.md").write_text("Keep every fact about pottery.")
    agent.store(TEXT)
    model.script = [claiming(TRUE, INVENTED), claiming(TRUE)]

    dreamt = dream(agent)

    assert believed(agent, "kiln") == [("fact", "1200 degrees")]
    assert (dreamt["tokens"], dreamt["pending"], dreamt["refused"]) == (2 * TOKENS, 0, {})
    assert "Keep every fact about pottery." in model.prompts[0]
    assert "quote_mismatch" in model.prompts[1] and "quote_mismatch" not in model.prompts[0]
    assert agent.call("status")["dreaming"]["tokens_today"] == 2 * TOKENS
    assert dream(agent)["read"] == 0 and len(model.prompts) == 2


@every_provider
def test_an_outage_moves_no_cursor_but_a_useless_answer_is_excluded(agent, model, provider):
    agent.store(TEXT)
    model.script = [Reply(status=401)]
    dreamt = dream(agent)
    assert (dreamt["ending"], dreamt["tokens"], dreamt["pending"]) == ("outage", 0, 1)
    assert "dreamer_unavailable" in agent.call("status")["degraded"]

    model.script = [Reply("Happy to help!"), Reply('{"operations": [{"operation": "sing"}]}')]
    assert dream(agent)["refused"] == {"malformed": 1}
    assert "dreamer_unavailable" not in agent.call("status")["degraded"]
    assert len(passes(agent)[0]["excluded"]) == 1

    model.script = [claiming(TRUE)]
    assert dream(agent)["pending"] == 0 and believed(agent, "kiln")


@pytest.mark.parametrize("provider", sorted({*PROVIDERS} - {"codex"}))
def test_a_cut_or_declined_answer_is_not_used(agent, model):
    """Codex reports neither."""
    agent.store(TEXT)
    for ending in ("truncated", "declined"):
        model.script = [Reply(ending=ending)]
        assert dream(agent)["refused"] == {ending: 1}
    assert len(model.prompts) == 2 and pending(agent) == 1


@every_provider
def test_a_request_that_times_out_is_charged_and_its_evidence_waits(signet, agent, model):
    signet.configure("dreaming.timeout_seconds", 0.5)
    agent.store(TEXT)
    model.default = Reply(ending="hang")
    dreamt = dream(agent)
    assert "dreaming.timeout_seconds" in dreamt["problem"]
    assert dreamt["tokens"] > 4000 and dreamt["pending"] == 1


@pytest.mark.parametrize("provider", ["claude-code", "codex", "acp"])
def test_no_process_outlives_an_answer_or_a_killed_leader(agent, model):
    agent.store(TEXT)
    dream(agent)
    [(_, first)] = model.requests
    assert first["bypass"] == "1" and not Path(first["cwd"]).exists()
    assert not any(map(is_running, first["pids"]))

    agent.store("The glaze needs two days to dry")
    model.default = Reply(ending="hang")
    eventually(lambda: agent.call("dream", run="r") and len(model.requests) == 2)
    pids = model.requests[1][1]["pids"]
    assert all(map(is_running, pids))
    os.kill(agent.call("status")["leader"]["pid"], signal.SIGKILL)
    eventually(lambda: not any(map(is_running, pids)))
    killed = passes(agent)[0]
    assert (killed["ending"], pending(agent)) == ("unfinished", 1) and killed["tokens"] > 4000
