"""Answer a question from its ten hits and judge the answer, at an OpenAI-compatible endpoint."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

import httpx2

from evals.recall.benchmark import Json, Question

PROMPTS = Path(__file__).with_name("prompts")
KEY_VARIABLE = "SIGNET_EVAL_API_KEY"
DEADLINE_SECONDS = 300


@dataclass(frozen=True)
class Answerer:
    url: str
    model: str
    judge: str

    def is_correct(self, question: Question, hits: list[Json]) -> bool:
        dated = sorted(hits, key=lambda hit: hit["time"])
        excerpts = "\n\n".join(f"[{h['time']}] {h.get('speaker')}: {h['content']}" for h in dated)
        asked = {"question": question.text, "today": question.now or "not given"}
        response = self._complete(self.model, "answer", excerpts=excerpts, **asked)
        reference = str(question.answer)
        verdict = self._complete(
            self.judge, "judge", reference=reference, response=response, **asked
        )
        if not (words := re.findall(r"\b(?:CORRECT|INCORRECT|WRONG)\b", verdict.upper())):
            raise SystemExit(f"The judge gave no verdict on {question.id}. Use a stronger model.")
        return words[-1] == "CORRECT"

    def _complete(self, model: str, prompt: str, **values: str) -> str:
        content = Template((PROMPTS / f"{prompt}.md").read_text()).substitute(values)
        key = os.environ.get(KEY_VARIABLE)
        try:
            reply = httpx2.post(
                f"{self.url.rstrip('/')}/chat/completions",
                json={"model": model, "messages": [{"role": "user", "content": content}]},
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=DEADLINE_SECONDS,
            )
            return reply.raise_for_status().json()["choices"][0]["message"]["content"] or ""
        except (httpx2.HTTPError, ValueError, LookupError) as error:
            cause = str(error).partition("\n")[0]
            raise SystemExit(f"{self.url} failed ({cause}). Go on with --resume.") from error
