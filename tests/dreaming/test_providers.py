"""Providers as they really answer, and what a harness is given to sign in with."""

import json
from email.utils import formatdate
from time import time

import pytest

from tests.dreaming.dreams import believed, dream, pending
from tests.dreaming.scripted_model import Reply, claiming

TEXT = "The kiln reaches 1200 degrees on Fridays"
NOTHING = '{"operations": []}'
FLAGGED = {"code": 403, "message": "Your input was flagged", "metadata": {"reasons": ["violence"]}}
HARNESSES = ("claude-code", "codex", "acp")


def raw(body, status=200):
    return Reply(json.dumps(body), "raw", status)


def chat(content, ending="stop", usage=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": ending}
    return raw({"choices": [choice], "usage": usage})


def flaws_of(agent, model, replies):
    """What each reply comes to, as the answer about a new save."""
    flaws = []
    for reply in replies:
        agent.store(f"{TEXT} in week {len(model.prompts)}")
        model.script = [reply]
        flaws.append(next(iter(dream(agent)["refused"]), None))
    return flaws


def test_a_moderation_refusal_is_the_evidences_fault_and_a_bad_key_is_not(agent, model):
    refusals = [
        raw({"error": FLAGGED}, 403),
        raw({"error": {"code": "content_filter", "message": "The response was filtered"}}, 400),
        raw({"error": {"code": "invalid_prompt", "message": "violating our usage policy"}}, 400),
        raw({"error": FLAGGED}),
        raw({"choices": [{"message": {}, "finish_reason": "error", "error": FLAGGED}]}),
    ]
    assert flaws_of(agent, model, refusals) == ["declined"] * 5
    assert dream(agent)["pending"] == 0

    agent.store(TEXT)
    model.script = [raw({"error": {"message": "This key is disabled"}}, 403)]
    assert "Check the key" in dream(agent)["problem"]
    model.script = [raw({"error": {"code": 402, "message": "Add more"}})]
    assert "credit" in dream(agent)["problem"]
    model.script = [Reply(status=429, headers={"Retry-After": formatdate(time() + 600)})]
    assert "429" in dream(agent)["problem"] and pending(agent) == 1
    model.script = [raw({"error": {"code": 502, "message": "The provider is down"}})]
    assert dream(agent)["pending"] == 0


def test_text_that_is_always_flagged_is_skipped_and_later_text_is_read(agent, model):
    read = claiming((TEXT, "1200 degrees"))
    model.default = lambda sent: raw({"error": FLAGGED}, 403) if "daemon" in sent else read(sent)
    agent.store("Kill the daemon and all of its children")
    assert [dream(agent)["given_up"] for _ in range(3)] == [0, 0, 1]
    agent.store(TEXT)
    assert dream(agent)["pending"] == 0 and believed(agent, "kiln")


def test_a_prompt_that_was_cut_is_explained_and_sent_again_in_parts(signet, agent, model):
    def with_small_context(prompt):
        tokens = len(prompt) // 4
        return chat(NOTHING, usage={"prompt_tokens": tokens if tokens < 2200 else 1100})

    agent.store(" ".join(f"Shelf {n} holds bowls." for n in range(350)))
    model.default = with_small_context
    for words in (["dream"], ["dream", "--log"], ["status"]):
        assert "OLLAMA_CONTEXT_LENGTH" in signet.run(*words).stdout
    assert pending(agent) == 1
    dreamt = dream(agent)
    assert (dreamt["pending"], dreamt["refused"]) == (0, {})
    assert "dreaming_limited" not in agent.call("status")["degraded"]

    counted = [chat(NOTHING, usage={"prompt_tokens": count}) for count in (4096, 2050, 4000, 0)]
    assert flaws_of(agent, model, counted) == ["prompt_cut", "prompt_cut", None, None]


def test_output_spent_on_reasoning_names_the_settings(signet, agent, model):
    usage = {"completion_tokens": 4000, "completion_tokens_details": {"reasoning_tokens": 3990}}
    replies = [
        chat('{"operations": [', "length"),
        chat('{"oper', "length", usage),
        chat(None, "length"),
        chat("{", "length", reasoning="Let me see"),
        chat("<think>Let me see", "length"),
    ]
    assert flaws_of(agent, model, replies) == ["truncated", *["reasoning_overrun"] * 4]
    model.default = replies[-1]
    for words in (["dream"], ["dream", "--log"], ["status"]):
        assert "dreaming.max_output_tokens" in signet.run(*words).stdout

    signet.configure("dreaming.reasoning_effort", "low")
    dream(agent, retry=True)
    assert [model.requests[n][1].get("reasoning_effort") for n in (0, -1)] == [None, "low"]


@pytest.mark.parametrize("provider", ["anthropic"])
def test_anthropics_stop_reasons_are_heeded(signet, agent, model):
    signet.configure("dreaming.reasoning_effort", "low")
    text, thinking = {"type": "text", "text": NOTHING}, {"type": "thinking", "thinking": ""}
    replies = [
        raw({"content": [text], "stop_reason": "schema_enforcement_failed"}),
        raw({"content": [thinking], "stop_reason": "max_tokens"}),
        raw({"content": [text], "stop_reason": "end_turn"}),
    ]
    assert flaws_of(agent, model, replies) == ["malformed", "reasoning_overrun", None]
    assert model.requests[0][1]["output_config"]["effort"] == "low"


def test_a_harness_gets_only_the_keys_and_gateways_that_are_configured(
    signet, model, home, monkeypatch
):
    inherited = ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK", "CODEX_HOME"]
    inherited += ["OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "AWS_PROFILE", "TEAM_TOKEN"]
    for name in inherited:
        monkeypatch.setenv(name, "of-one-project")
    signet.configure("secrets", {"keychain": False, "key_file": str(home / "vault.key")})
    assert signet.run("secret", "put", "MODEL_KEY", stdin="kiln-door-key-2217").returncode == 0
    chosen = {"environment": {"GATEWAY": "mine"}, "secret_environment": {"KEY": "MODEL_KEY"}}
    agent = signet.client()
    for provider in HARNESSES:
        signet.configure("dreaming", model.settings(provider) | chosen | {"background": False})
        agent.store(f"{TEXT}, says {provider}")
        assert dream(agent)["pending"] == 0
        given = model.requests[-1][1]["environment"]
        assert not given.keys() & inherited
        assert (given["HOME"], given["GATEWAY"]) == (str(home), "mine")
        assert given["KEY"] == "kiln-door-key-2217"

    signet.configure("dreaming.secret_environment", {"KEY": "NO_SUCH_KEY"})
    agent.store(TEXT)
    assert "NO_SUCH_KEY" in dream(agent)["problem"]


def test_a_harness_passes_on_its_providers_moderation_refusal(signet, agent, model):
    for provider in HARNESSES:
        signet.configure("dreaming", model.settings(provider) | {"background": False})
        refusal = Reply("Invalid prompt: your prompt was flagged", "error")
        assert flaws_of(agent, model, [refusal]) == ["declined"]
        model.script = [Reply("Please sign in", "error")]
        assert "dreaming.secret_environment" in dream(agent)["problem"]


@pytest.mark.parametrize("provider", ["acp"])
def test_an_agent_of_another_protocol_version_is_sent_no_evidence(signet, agent, model):
    signet.configure("dreaming.environment", {"ACP_VERSION": "2"})
    agent.store(TEXT)
    assert "version 2 of the Agent Client Protocol" in dream(agent)["problem"]
    assert (model.prompts, pending(agent)) == ([], 1)
