"""Taking a dreamer's operations to the gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from signet_mcp.knowledge.batch import OperationOutcome
from signet_mcp.knowledge.operations import Fault, GraphOperation, Refusal

Gate = Callable[[Sequence[GraphOperation]], list[OperationOutcome]]


@dataclass
class Verdicts:
    accepted: list[tuple[GraphOperation, OperationOutcome]] = field(default_factory=list)
    refused: list[tuple[GraphOperation, Fault]] = field(default_factory=list)


def submit(gate: Gate, operations: Sequence[GraphOperation]) -> Verdicts:
    """A refused batch writes nothing. It is sent again without the operation at fault."""
    verdicts, batch = Verdicts(), list(operations)
    while batch and not verdicts.accepted:
        try:
            verdicts.accepted = list(zip(batch, gate(batch), strict=True))
        except Refusal as refusal:
            verdicts.refused.append((batch.pop(refusal.index), refusal.fault))
            batch = [_renumbered(operation, refusal.index) for operation in batch]
    return verdicts


def _renumbered(operation: GraphOperation, dropped: int) -> GraphOperation:
    """An operation names a flag of its own batch by position."""
    _, is_positional, position = (operation.provenance or "").partition("$")
    if not (is_positional and position.isdecimal()) or int(position) < dropped:
        return operation
    moved = f"attention:${int(position) - 1}" if int(position) > dropped else None
    return operation.model_copy(update={"provenance": moved})
