"""Anthropic's Messages API, with structured output."""

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.dreaming.dreamer import Flaw
from signet_mcp.features.dreaming.models.endpoint import Endpoint
from signet_mcp.features.dreaming.models.model import Answer, Json, Question, tokens_in

VERSION = "2023-06-01"
FLAWS: dict[str | None, Flaw] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "declined",
    "schema_enforcement_failed": "malformed",
}
# Tokens that were read from the cache, or written to it, are not among the input tokens.
USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Anthropic:
    def __init__(self, runtime: Runtime) -> None:
        self._endpoint = Endpoint(runtime, "https://api.anthropic.com/v1", "/messages")

    def ask(self, question: Question) -> Answer:
        endpoint, key = self._endpoint, self._endpoint.key()
        output: Json = {"format": {"type": "json_schema", "schema": question.schema}}
        if effort := endpoint.settings.reasoning_effort:
            output["effort"] = effort
        body = {
            "model": endpoint.settings.model,
            "max_tokens": endpoint.settings.max_output_tokens,
            "system": question.system,
            "messages": [{"role": "user", "content": question.request}],
            "output_config": output,
        }
        headers = {"anthropic-version": VERSION} | ({"x-api-key": key} if key else {})
        if not (response := endpoint.post(body, headers)).is_success:
            return endpoint.failure(response)
        try:
            return _answer(response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise endpoint.not_understood() from None


def _answer(reply: Json) -> Answer:
    text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
    thinking = "".join(block.get("thinking", "") for block in reply["content"])
    flaw = FLAWS.get(reply.get("stop_reason"))
    if reply.get("stop_reason") == "max_tokens" and len(thinking) >= len(text):
        flaw = "reasoning_overrun"
    return Answer(text, tokens_in(reply.get("usage"), *USAGE), flaw)
