"""Chat Completions, as OpenAI, OpenRouter, Ollama and llama.cpp serve it."""

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.dreaming.dreamer import Flaw
from signet_mcp.features.dreaming.models.endpoint import Endpoint
from signet_mcp.features.dreaming.models.model import Answer, Json, Question, tokens_in

FLAWS: dict[str | None, Flaw] = {"length": "truncated", "content_filter": "declined"}


class OpenAI:
    def __init__(self, runtime: Runtime) -> None:
        self._endpoint = Endpoint(runtime, "https://api.openai.com/v1", "/chat/completions")

    def ask(self, question: Question) -> Answer:
        endpoint, key = self._endpoint, self._endpoint.key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # Ollama knows only the old name for the limit, and OpenAI's reasoning models refuse it.
        response = endpoint.post(self._body(question, "max_tokens"), headers)
        if response.status_code == 400 and "max_completion_tokens" in response.text:
            response = endpoint.post(self._body(question, "max_completion_tokens"), headers)
        if not response.is_success:
            return endpoint.failure(response)
        try:
            return _answer(response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise endpoint.not_understood() from None

    def _body(self, question: Question, limit: str) -> Json:
        schema = {"name": "operations", "strict": True, "schema": question.schema}
        return {
            "model": self._endpoint.settings.model,
            "messages": [
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.request},
            ],
            "response_format": {"type": "json_schema", "json_schema": schema},
            limit: self._endpoint.settings.max_output_tokens,
        }


def _answer(reply: Json) -> Answer:
    choice = reply["choices"][0]
    message, ending = choice["message"], choice.get("finish_reason")
    if ending == "error":  # OpenRouter reports a provider's failure with status 200.
        raise ValueError(ending)
    tokens = tokens_in(reply.get("usage"), "prompt_tokens", "completion_tokens")
    flaw = "declined" if message.get("refusal") else FLAWS.get(ending)
    return Answer(str(message.get("content") or ""), tokens, flaw)
