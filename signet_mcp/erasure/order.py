"""An erasure that has been asked for and not yet finished, and the account of the last one."""

from pathlib import Path

from pydantic import BaseModel, Field

from signet_mcp.safety.tombstones import Fingerprint
from signet_mcp.workspace import Workspace
from signet_store.files import publish


class Order(BaseModel, defer_build=True):
    ids: list[str] = Field(default_factory=list)
    texts: list[str] = Field(default_factory=list)
    # With its salt: the wording of a row whose text the retention sweep had already taken.
    fingerprints: list[tuple[str, Fingerprint]] = Field(default_factory=list)


class ErasureOutcome(BaseModel, defer_build=True):
    ids: list[str]
    other_rows: int
    backups: int
    # Files in the workspace that hold the wording or may, each with the reason that it still does.
    left: list[str]


def order_file(workspace: Workspace) -> Path:
    return workspace.memory / "erasure-order.json"


def outcome_file(workspace: Workspace) -> Path:
    return workspace.memory / "erasure-outcome.json"


def read_order(workspace: Workspace) -> Order | None:
    path = order_file(workspace)
    return Order.model_validate_json(path.read_bytes()) if path.exists() else None


def write_order(workspace: Workspace, order: Order) -> None:
    publish(order_file(workspace), order.model_dump_json().encode())
