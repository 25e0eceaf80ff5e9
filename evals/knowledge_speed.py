"""What the graph costs at one size and at ten times that: `python evals/knowledge_speed.py`.

The store is synthetic and opened in this process. Times are CPU milliseconds.
"""

import gc
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from signet_mcp.core.activity import Activity
from signet_mcp.core.intake import admit, keep, new_id
from signet_mcp.core.operation import Call, Caller
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.withholding import rescan
from signet_mcp.features.context.blocks import ManagedBlocks
from signet_mcp.features.context.compose import ContextParts, Recipient, compose
from signet_mcp.features.context.sections.order import AT_START
from signet_mcp.features.knowledge.browse import ExplainRequest, explain_claim
from signet_mcp.features.knowledge.citations import Author
from signet_mcp.features.knowledge.gate import apply_batch
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.operations import parse_operations
from signet_mcp.features.knowledge.view import view_of
from signet_mcp.features.recall.indexes import Keywords, Model
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.leader.registry import open_runtime
from signet_mcp.workspace import Workspace
from signet_store.messages import MessageTable
from signet_store.records import Evidence

SIZES = (1_000, 10_000)
BATCH, ROUNDS = 20, 15


def say(knowledge: KnowledgeBase, numbers: range) -> Callable[[], object]:
    """Store a turn for each number, and return the call that claims them. A fifth supersede."""
    runtime = knowledge.runtime
    now, rows, operations = datetime.now(UTC), [], []
    for number in numbers:
        slot = number - (number % 5 == 4)
        entity, key, value = f"service{slot // 10}", f"setting{slot % 10}", f"option{number}"
        text = f"From now on {entity} uses {value} as its {key}"
        row = Evidence(
            id=new_id("turn"),
            kind="turn",
            content=text,
            origin="user",
            agent="default",
            recorded_at=now,
            occurred_at=now,
        )
        rows.append(row)
        operations.append(
            {
                "operation": "set_claim_value",
                "payload": {"entity": entity, "aspect": "setup", "claim": key, "value": value},
                "evidence": [{"source_ref": row.id, "quote": text}],
            }
        )
    keep(runtime.store, admit(runtime, rows))
    return lambda: apply_batch(knowledge, Author("default", "bench"), parse_operations(operations))


def timed(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def usual(work: Callable[[], object]) -> float:
    return statistics.median(timed(work) for _ in range(ROUNDS))


def measure(runtime: Runtime, size: int) -> dict[str, float]:
    knowledge = KnowledgeBase(runtime)
    engine = SearchEngine(Keywords(runtime), Model(runtime), knowledge)
    messages = MessageTable(runtime.store.database)
    parts = ContextParts(knowledge, engine, messages, ManagedBlocks(runtime))
    rescan(runtime)
    for start in range(0, size, 100):
        say(knowledge, range(start, start + 100))()
    starts = range(size, size + ROUNDS * BATCH, BATCH)
    call = Call(runtime, Caller("default", str(runtime.workspace.root)))
    why = ExplainRequest(entity="service7", claim="setting3")
    times = {
        "batch": statistics.median(timed(say(knowledge, range(n, n + BATCH))) for n in starts),
        "related": usual(
            lambda: view_of(call, knowledge).related(["service7 changed its setting3"], 20)
        ),
        "explain": usual(lambda: explain_claim.run(call, why, knowledge)),
        "session_start": usual(lambda: compose(AT_START, Recipient(call, parts, 10_000))),
    }
    knowledge.discard()
    return times | {"replay": timed(knowledge.graph)}


def main() -> None:
    gc.set_threshold(50_000)  # As the leader does.
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            workspace = Workspace(Path(folder))
            workspace.create()
            runtime = open_runtime(workspace, Activity())
            with closing(runtime.store):
                times = {name: round(ms, 1) for name, ms in measure(runtime, size).items()}
        sys.stdout.write(json.dumps({"entries": size} | times) + "\n")


if __name__ == "__main__":
    main()
