"""Chat Completions, as OpenAI, OpenRouter, Ollama and llama.cpp serve it."""

import re

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.dreaming.dreamer import Flaw
from signet_mcp.features.dreaming.models.endpoint import Endpoint
from signet_mcp.features.dreaming.models.model import Answer, Json, Question, tokens_in

FLAWS: dict[str | None, Flaw] = {"length": "truncated", "content_filter": "declined"}
# No context is this small. Some servers leave what they had cached out of their count.
SMALLEST_CUT = 500
# Ollama cuts a prompt to its context, or to half of it and two tokens.
CUT_SIZES = {2**power + extra for power in range(11, 18) for extra in (0, 2)}
# Tokenizers split text about here first, so each piece is one token or more.
_PIECE = re.compile(r"[^\w\s]?[^\W\d]+|\d{1,3}|[^\w\s]+")
MOST_CHARACTERS_PER_TOKEN = 5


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
            return _answer(response.json(), question.system + question.request)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise endpoint.not_understood() from None

    def _body(self, question: Question, limit: str) -> Json:
        schema = {"name": "operations", "strict": True, "schema": question.schema}
        effort = self._endpoint.settings.reasoning_effort
        return {
            "model": self._endpoint.settings.model,
            "messages": [
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.request},
            ],
            "response_format": {"type": "json_schema", "json_schema": schema},
            limit: self._endpoint.settings.max_output_tokens,
            **({"reasoning_effort": effort} if effort else {}),
        }


def _answer(reply: Json, prompt: str) -> Answer:
    choice = reply["choices"][0]
    message, ending = choice["message"], choice.get("finish_reason")
    if ending == "error":  # OpenRouter reports a provider's failure with status 200.
        raise ValueError(ending)
    usage, text = reply.get("usage") or {}, str(message.get("content") or "")
    flaw = "declined" if message.get("refusal") else FLAWS.get(ending)
    if _was_cut(prompt, tokens_in(usage, "prompt_tokens") or 0):
        flaw = "prompt_cut"
    elif flaw == "truncated" and _was_mostly_reasoning(text, message, usage):
        flaw = "reasoning_overrun"
    return Answer(text, tokens_in(usage, "prompt_tokens", "completion_tokens"), flaw)


def _was_cut(prompt: str, tokens_read: int) -> bool:
    """Ollama drops what does not fit its context, and only the count of tokens shows it."""
    fewest = min(0.9 * len(_PIECE.findall(prompt)), len(prompt) / MOST_CHARACTERS_PER_TOKEN)
    return tokens_read in CUT_SIZES or SMALLEST_CUT <= tokens_read < fewest


def _was_mostly_reasoning(text: str, message: Json, usage: Json) -> bool:
    """Servers count reasoning, return it in a field or in tags, or hide it and return no text."""
    counted = tokens_in(usage.get("completion_tokens_details"), "reasoning_tokens") or 0
    returned = str(message.get("reasoning") or message.get("reasoning_content") or "")
    answer = text.rpartition("</think>")[2].partition("<think>")[0].strip()
    return 2 * counted > (tokens_in(usage, "completion_tokens") or 0) or len(returned) + len(
        text
    ) >= 2 * len(answer)
