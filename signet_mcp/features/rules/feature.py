"""The rules feature: learning in the background, and the file that the pre-tool hook looks at."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from signet_mcp import prefilter
from signet_mcp.core.feature import Feature, Job, Tool
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import Viewer
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import LogEntry, Said
from signet_mcp.features.rules import operations, triggers
from signet_mcp.features.rules.learner import JOB, RuleLearner
from signet_mcp.features.rules.rulebook import Rulebook
from signet_mcp.features.rules.save import save_memory
from signet_store.files import publish

TRIGGERS_JOB = "rule_triggers"
# After a slice that found nothing more, so that a stream of saves costs a few passes.
REST_SECONDS = 1.0


def _learn(runtime: Runtime, learner: RuleLearner) -> bool:
    runtime.activity.wait_for_imports()
    if runtime.settings.dreaming.background and learner.step():
        return True
    runtime.activity.stopping.wait(REST_SECONDS)
    return False


def _publish_triggers(runtime: Runtime, knowledge: KnowledgeBase) -> bool:
    with runtime.store.lock:
        agents = [agent.name for agent in runtime.store.agents.all()]
        books = (Rulebook(knowledge, Viewer(agent, [], None)) for agent in agents)
        rules = [rule for book in books for rule in book.rules if rule.acts_at_calls]
        lines = {prefilter.line_for(triggers.needed_words(t)) for r in rules for t in r.triggers}
        path, content = _path(runtime), b"".join(line + b"\n" for line in sorted(lines))
        if path.parent.is_dir() and not (path.is_file() and path.read_bytes() == content):
            publish(path, content)
    return False


@contextmanager
def _following(runtime: Runtime, knowledge: KnowledgeBase) -> Iterator[None]:
    def written(entries: Sequence[LogEntry]) -> None:
        if any(_may_add_triggers(entry) for entry in entries):
            # With no file every call asks the leader, so none slips by until the job has run.
            with suppress(OSError):
                _path(runtime).unlink()
            runtime.wake(TRIGGERS_JOB)

    knowledge.on_written.append(written)
    runtime.store.evidence.on_transition.append(lambda *_: runtime.wake(TRIGGERS_JOB))
    yield


def _may_add_triggers(entry: LogEntry) -> bool:
    return not isinstance(entry.body, Said) or bool(entry.body.words and entry.body.words.is_rule)


def _path(runtime: Runtime) -> Path:
    return Path(prefilter.path_of(str(runtime.workspace.root), "pre-tool"))


RULES = Feature(
    tools=[Tool("memory", save_memory, idempotent=True)],
    operations=[
        operations.list_rules,
        operations.add_rule,
        operations.accept_rule,
        operations.retire_rule,
        operations.replay_rule,
        operations.enforce_rule,
        operations.relax_rule,
        operations.share_rules,
    ],
    jobs=[
        Job(JOB, _learn, interval=600),
        Job(TRIGGERS_JOB, _publish_triggers, interval=60, mutates=False),
    ],
    services=[_following],
)
