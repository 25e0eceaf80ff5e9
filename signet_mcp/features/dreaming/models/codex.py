"""Headless Codex, on the user's own login."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from signet_mcp.core.runtime import Runtime
from signet_mcp.features.dreaming.models.model import Answer, Json, Question, flaw_in, tokens_in
from signet_mcp.features.dreaming.models.program import Finished, Program, empty_folder

# As settings rather than `--disable`, which is fatal for a feature that this version lacks.
FEATURES = ("hooks", "shell_tool", "apps", "plugins", "goals", "view_image", "sleep_tool")
ISOLATED = (
    *(f"features.{feature}=false" for feature in FEATURES),
    "agents.enabled=false",
    "web_search=disabled",
    "project_doc_max_bytes=0",
    "notify=[]",
)


class Codex:
    def __init__(self, runtime: Runtime) -> None:
        self._program = Program(runtime, "codex")
        self._program.follow_harness("codex", "CODEX_HOME", "~/.codex")

    def ask(self, question: Question) -> Answer:
        with empty_folder() as folder:
            (system := folder / "system.md").write_text(question.system, encoding="utf-8")
            (schema := folder / "schema.json").write_text(json.dumps(question.schema))
            settings = [*ISOLATED, f"model_instructions_file={json.dumps(str(system))}"]
            settings += [f"mcp_servers.{name}.enabled=false" for name in self._servers(folder)]
            words = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "read-only"]
            words += ["--model", model] if (model := self._program.settings.model) else []
            words += [*_as_options(settings), "--output-schema", str(schema), "-"]
            return self._answer(self._program.run(words, folder, question.request))

    def _servers(self, folder: Path) -> list[str]:
        """Codex cannot turn them all off at once, and refuses to turn off one that it lacks."""
        listed = self._program.run(["mcp", "list", "--json", *_as_options(ISOLATED)], folder)
        try:
            return [server["name"] for server in json.loads(listed.stdout)]
        except (ValueError, LookupError, TypeError):
            raise self._program.failed(listed.stderr) from None

    def _answer(self, finished: Finished) -> Answer:
        text, usage, failure = "", None, finished.stderr
        for event in _events(finished.stdout):
            match event:
                case {"type": "item.completed", "item": {"type": "agent_message", "text": said}}:
                    text = str(said)
                case {"type": "turn.completed", "usage": spent}:
                    usage = spent
                case {"type": "turn.failed", "error": {"message": message}}:
                    if flaw := flaw_in(failure := str(message)):
                        return Answer("", None, flaw)
        if not finished.succeeded:
            raise self._program.failed(failure)
        return Answer(text, tokens_in(usage, "input_tokens", "output_tokens"))


def _as_options(settings: Sequence[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def _events(stdout: str) -> list[Json]:
    events = []
    for line in stdout.split("\n"):
        with suppress(ValueError):
            events.append(json.loads(line))
    return events
