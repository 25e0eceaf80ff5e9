"""A row of evidence as an item of context: one line, with its id and its date."""

from collections.abc import Iterable

from signet_mcp.context.section import Item, Ref, Scene
from signet_mcp.knowledge.keeper import graph_of
from signet_mcp.knowledge.outdated import superseded_in
from signet_mcp.memory.visibility import deliverable_text, viewer_of, visible_rows
from signet_mcp.operation import Call
from signet_mcp.text import one_line
from signet_store.records import Evidence


def items_of(scene: Scene, rows: Iterable[int], length: int) -> list[Item]:
    return [item_of(scene.call, row, length) for row in scene.call.store.evidence.fetch(rows)]


def item_of(call: Call, evidence: Evidence, length: int, start: int = 0) -> Item:
    """On one line, so that stored text cannot pass for a heading or for another item."""
    start = start if len(evidence.content) > length else 0
    text = "…" * (start > 0) + one_line(deliverable_text(call.store, evidence, start), length)
    return Item(Ref(evidence.id, start, length), f"- [{_labels(call, evidence)}] {text}")


def show_evidence(call: Call, ref: Ref) -> str | None:
    evidence = call.store.evidence.find(ref.id)
    viewer = viewer_of(call, all_projects=True)
    visible = visible_rows(call.store.catalog, viewer, ("active", "superseded"))
    if evidence is None or not visible[evidence.number]:
        return None
    return item_of(call, evidence, ref.length, ref.start).text


def _labels(call: Call, evidence: Evidence) -> str:
    labels = [evidence.id, f"{evidence.occurred_at:%Y-%m-%d}"]
    if evidence.kind == "turn":
        labels.append(f"{evidence.speaker or evidence.role} in {evidence.harness}")
    if evidence.kind == "document" and evidence.locator:
        labels.append(evidence.locator)
    if evidence.valid_until:
        labels.append(f"until {evidence.valid_until:%Y-%m-%d}")
    if superseded_in(graph_of(call.runtime), evidence.number):
        labels.append("partly outdated")
    return ", ".join(one_line(label, 120).replace("]", ")") for label in labels)
