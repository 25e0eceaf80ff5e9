"""Headless Claude Code, on the user's own login."""

import json

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.dreaming.models.anthropic import FLAWS, USAGE
from signet_mcp.features.dreaming.models.model import Answer, Question, flaw_in, tokens_in
from signet_mcp.features.dreaming.models.program import Program, empty_folder

DEFAULT_MODEL = "haiku"
# No hooks, CLAUDE.md, tools, MCP servers or transcript. `--bare` would lose the login too.
ISOLATED = ("--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence")
NO_FITTING_OUTPUT = "error_max_structured_output_retries"


class ClaudeCode:
    def __init__(self, runtime: Runtime) -> None:
        self._program = Program(runtime, "claude")
        self._program.follow_harness("claude-code", "CLAUDE_CONFIG_DIR", "~/.claude")

    def ask(self, question: Question) -> Answer:
        words = ["-p", *ISOLATED, "--model", self._program.settings.model or DEFAULT_MODEL]
        words += ["--output-format", "json", "--json-schema", json.dumps(question.schema)]
        with empty_folder() as folder:
            (system := folder / "system.md").write_text(question.system, encoding="utf-8")
            words += ["--system-prompt-file", str(system)]
            finished = self._program.run(words, folder, question.request)
        try:
            return self._answer(finished.stdout)
        except (ValueError, LookupError, AttributeError):
            raise self._program.failed(finished.stderr or finished.stdout) from None

    def _answer(self, stdout: str) -> Answer:
        result = json.loads(stdout)
        if isinstance(result, list):  # With the `verbose` setting, every message comes first.
            result = result[-1]
        tokens, flaw = tokens_in(result.get("usage"), *USAGE), FLAWS.get(result.get("stop_reason"))
        if result.get("subtype") == NO_FITTING_OUTPUT:
            flaw = "malformed"
        if result.get("is_error") and not flaw:
            error = str(result.get("result") or result.get("subtype"))
            if not (flaw := flaw_in(error)):
                raise self._program.failed(error)
        structured = result.get("structured_output")
        text = json.dumps(structured, ensure_ascii=False) if structured else result.get("result")
        return Answer(str(text or ""), tokens, flaw)
