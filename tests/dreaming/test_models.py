"""Budgets, privacy and retries, and what is particular to one provider."""

import json

import pytest

from signet_mcp.workspace import DREAMING_FOLDER
from tests.capture.chats import import_files, said, say
from tests.dreaming.dreams import believed, dream, import_turns, pending
from tests.dreaming.scripted_model import TOKENS, Reply, claiming
from tests.knowledge.beliefs import proposals, tidy

TEXT = "The kiln reaches 1200 degrees on Fridays"
TRUE, INVENTED = (TEXT, "1200 degrees"), ("The kiln is painted green", "green")


def test_the_cap_stops_a_request_before_it_is_sent(signet, agent, model):
    agent.store(TEXT)
    signet.configure("dreaming.daily_tokens", 1000)
    assert "raise dreaming.daily_tokens" in signet.run("dream").stdout
    assert (model.prompts, pending(agent)) == ([], 1)
    assert "dreaming_budget_spent" in agent.call("status")["degraded"]
    signet.configure("dreaming.daily_tokens", 100_000)
    assert dream(agent)["tokens"] == TOKENS and pending(agent) == 0


def test_history_and_its_claims_reach_a_model_only_on_request(signet, agent, model, home):
    signet.configure("dreaming.prompts", "all")
    import_turns(agent, home, ("user", "We use Anagama for firing."), ("assistant", "Noted, boss."))
    agent.store("The firing we use takes all night")
    assert agent.call("dream_preview", history=True)["backlogs"][1]["pending"] == 2
    dream(agent)
    assert believed(agent, "app") == [("firing", "Anagama")] and pending(agent) == 0
    [live] = model.prompts
    assert "all night" in live and "Anagama" not in live
    dream(agent, history=True)
    assert "We use Anagama" in model.prompts[1] and "boss" not in model.prompts[1]


def test_a_window_holds_one_scope_however_they_interleave(signet, agent, model, home):
    (home / "other").mkdir()
    other = signet.client(cwd=home / "other")
    for n in range(3):
        agent.store(f"Apples ripen in week {n}")
        other.store(f"Pears ripen in week {n}")
        agent.store(f"Plums are picked on day {n}", private=True)
    assert dream(agent)["pending"] == 0
    counts = [[p.count(fruit) for fruit in ("Apples", "Pears", "Plums")] for p in model.prompts]
    assert counts == [[3, 0, 0], [0, 3, 0], [0, 0, 3]]


def test_a_model_that_keeps_inventing_is_given_up_on_until_asked(signet, agent, model):
    agent.store(TEXT)
    model.default = claiming(INVENTED, TRUE, (TEXT, "blue"))
    refused = [dream(agent)["refused"] for _ in range(4)]
    assert refused == [{"quote_mismatch": 1}] * 3 + [{}]
    assert believed(agent, "kiln") == [("fact", "1200 degrees")] and len(proposals(agent)) == 1
    status = agent.call("status")
    assert status["pending"]["dreaming"] == 0 and "dreaming_gave_up" in status["degraded"]
    model.default = Reply()
    assert signet.json("dream", "--retry")["given_up"] == 0


def test_what_is_too_long_is_tried_again_in_smaller_parts_that_cover_it(signet, agent, model):
    signet.configure("dreaming.window_characters", 2000)
    agent.store(" ".join(f"Shelf {n} holds bowls." for n in range(80)))
    model.script = [Reply('{"error": {"code": "context_length_exceeded"}}', status=400)]
    assert dream(agent)["refused"] == {"too_long": 1}
    assert dream(agent)["pending"] == 0
    parts = model.prompts[1:]
    assert len(parts) == 4
    assert all("".join(parts).count(f"Shelf {n} holds") == 1 for n in range(80))


def test_only_a_hygiene_pass_may_tidy(agent, model):
    agent.store(TEXT)
    model.script = [claiming(TRUE)]
    dream(agent)
    flag, archive = tidy("archive_entity", entity="kiln")
    agent.store("Somebody wrote that the kiln is of no interest")
    model.script = [Reply(json.dumps({"operations": [flag, archive]})), Reply()]
    dream(agent)
    assert believed(agent, "kiln")

    [opened] = agent.call("apply_ontology_ops", operations=[flag])["outcomes"]
    stray = flag | {"payload": {"entity": "nobody"}}
    late = archive | {"provenance": "attention:$1"}
    model.default = Reply(json.dumps({"operations": [stray, flag, late]}))
    assert dream(agent)["refused"] == {"invalid": 1}
    assert opened["id"] in model.prompts[-1] and believed(agent, "kiln") == []


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_an_endpoint_gets_the_vaults_key_and_its_limits_are_respected(signet, agent, model, home):
    key = "kiln-door-key-2217"
    signet.configure("secrets", {"keychain": False, "key_file": str(home / "vault.key")})
    signet.configure("dreaming.secret", "MODEL_KEY")
    agent.store(TEXT)
    assert "MODEL_KEY" in signet.refusal("dream")
    assert signet.run("secret", "put", "MODEL_KEY", stdin=key).returncode == 0

    model.script = [Reply(f"insufficient_quota for {key}", status=429)]
    problem = dream(agent)["problem"]
    assert "credit" in problem and key not in problem
    model.script = [Reply(status=429, headers={"Retry-After": 600})]
    assert dream(agent)["ending"] == "outage" and len(model.requests) == 2
    model.script = [Reply(status=429, headers={"Retry-After": 0.01}), Reply(status=529)]
    assert dream(agent)["ending"] == "done" and len(model.requests) == 5
    headers, body = model.requests[-1]
    assert (headers["x-api-key"] or headers["Authorization"]).removeprefix("Bearer ") == key
    assert "source_ref" in json.dumps(body.get("response_format") or body["output_config"])


def test_a_model_that_refuses_the_old_name_for_its_limit_gets_the_new(agent, model):
    agent.store(TEXT)
    model.script = [Reply("Use 'max_completion_tokens' instead.", status=400)]
    assert dream(agent)["pending"] == 0
    assert ["max_tokens" in body for _, body in model.requests] == [True, False]


def test_a_dreamer_that_is_set_up_wrongly_says_what_to_set_and_the_rules_go_on(signet, agent):
    agent.store("We use pnpm for installs.")
    for settings, named in [
        ({"provider": "anthropic"}, "dreaming.model"),
        ({"provider": "openai", "model": "m", "url": "nowhere"}, "dreaming.url"),
        ({"provider": "openai", "model": "m"}, "dreaming.secret"),
        ({"provider": "acp"}, "dreaming.command"),
        ({"provider": "codex", "command": ["no-such-program"]}, "dreaming.command"),
    ]:
        signet.configure("dreaming", settings)
        assert named in dream(agent)["problem"]
    assert believed(agent, "app") == [("installs", "pnpm")]


@pytest.mark.parametrize("provider", ["acp"])
def test_an_agent_that_reaches_for_a_tool_is_ended_and_never_captured(signet, agent, model, home):
    agent.store(TEXT)
    model.script = [Reply(ending="tool")]
    assert dream(agent)["refused"] == {"used_tool": 1}
    own = say(home / "own.jsonl", model.requests[0][1]["cwd"], "The dreamer's own prompt")
    import_files(agent, own, say(home / "real.jsonl", signet.project, "A real prompt"))
    assert said(agent) == ["A real prompt"]


def test_a_server_that_a_dreaming_agent_starts_offers_no_tools(signet, home):
    (folder := home / f"{DREAMING_FOLDER}x").mkdir()
    assert signet.serve(cwd=folder).result("tools/list")["tools"] == []
    assert signet.serve().result("tools/list")["tools"]


def test_a_model_judges_the_candidates_in_their_surroundings_and_may_reword(agent, model, home):
    asked, order = (
        "why are you writing the full file again",
        "you should delete the logs, then push",
    )
    turns = [("user", "add a footer"), ("assistant", "I rewrote page.tsx."), ("user", asked)]
    import_turns(agent, home, *turns, ("user", order), ("user", "never log request bodies"))
    ids = {
        turn["content"]: turn["id"] for turn in agent.call("memory_list", kind="turn")["memories"]
    }

    def rule(value, quote):
        payload = {"entity": "app", "aspect": "rule", "claim": value[:9], "value": value}
        evidence = [{"source_ref": ids[quote], "quote": quote}]
        return {"operation": "add_claim_value", "payload": payload, "evidence": evidence}

    reworded = "Edit files in place instead of writing the full file"
    operations = [rule(reworded, asked), rule("Delete the logs, then push", order)]
    model.default = Reply(json.dumps({"operations": operations}))
    [_, planned] = agent.call("dream_preview", history=True)["backlogs"]
    dream(agent, history=True)

    [sent] = model.prompts
    assert asked in sent and "I rewrote page.tsx." in sent
    assert "add a footer" not in sent and ids["never log request bodies"] not in sent
    assert planned["requests"] == 1 and planned["tokens"] > 5 * planned["evidence_tokens"]
    active = {each["text"] for each in agent.call("rules_list")["rules"]}
    assert active == {reworded, "Never log request bodies"}
