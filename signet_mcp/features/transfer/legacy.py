"""The original Signet's rows, as log records."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from signet_mcp.core.intake import new_id
from signet_mcp.core.projects import Place, id_for, place_of
from signet_sync.dates import parse_date
from signet_sync.errors import SyncError
from signet_sync.imports.original import read_original
from signet_sync.imports.rows import Rejection, Row, is_unverified, typed_fields

POLICIES = ("isolated", "shared", "group")


def original_records(place: Path) -> Iterator[Row | Rejection]:
    tables = read_original(place)
    names = {row.get("id"): _agent(row.get("id")) for row in tables.get("agents", ())}
    for row in tables.get("agents", ()):
        group = row.get("policy_group") or None
        policy = row.get("read_policy") if row.get("read_policy") in POLICIES else "isolated"
        policy = "isolated" if policy == "group" and not group else policy
        agent = {"name": names[row.get("id")], "read_policy": policy, "policy_group": group}
        yield Row(f"agent {agent['name']}", {"record": "agent", **agent})
    places = {str(row["project"]) for row in tables["memories"] if row.get("project")}
    projects = {named: _project(named) for named in sorted(places)}
    yield from (Row(f"project {named}", record) for named, record in projects.items())
    # Chunks of documents and the output of its own models were never saved by anyone.
    documents = {_key(row) for row in tables["memories"] if is_unverified(row)}
    for number, row in enumerate(tables["memories"], 1):
        where = f"memory {row.get('id') or number}"
        try:
            project = projects[str(row["project"])]["id"] if row.get("project") else None
            yield Row(where, _evidence(row, documents) | {"project": project})
        except SyncError as error:
            yield Rejection(where, str(error))
    # The first release imported these as memories. Where it did, the documents replace them.
    for key in sorted(documents):
        replaced = {"superseded_by": _id(key, documents)}
        change = {"record": "change", "evidence": _id(key, set()), "time": _now(), "set": replaced}
        yield Row(f"memory {key[:64]}", change)


def _evidence(row: dict[str, Any], documents: set[str]) -> dict[str, Any]:
    if row.get("scope"):
        raise SyncError("it is in a namespace that the original's own recall skips")
    given = {name: row.get(name) for name in ("content", "tags", "importance", "pinned", "type")}
    fields = typed_fields({name: value for name, value in given.items() if value is not None}, None)
    created = _time(row.get("created_at") or row.get("updated_at")) or _now()
    is_document = _key(row) in documents
    successor = row.get("superseded_by")
    is_gone = row.get("is_deleted") or row.get("stale_at") or row.get("visibility") == "archived"
    gone_at = _time(row.get("deleted_at") or row.get("stale_at")) or _now() if is_gone else None
    return fields | {
        "record": "evidence",
        "id": _id(_key(row), documents),
        "kind": "document" if is_document else "memory",
        "origin": "other" if is_document else "agent",
        "pinned": fields.get("pinned", False) and not is_document,
        "imported": True,
        "agent": _agent(row.get("agent_id")),
        "private": row.get("visibility") == "private",
        "harness": str(row["who"])[:64] if row.get("who") else None,
        "recorded_at": created,
        "occurred_at": created,
        "importance": min(max(fields.get("importance", 0.5), 0), 1),
        "superseded_by": _id(str(successor), documents) if successor else None,
        "forgotten_at": gone_at,
    }


def _project(named: str) -> dict[str, Any]:
    is_path = named.startswith("/")
    place = place_of(Path(named)) if is_path else Place(named, [f"name:{named.casefold()}"])
    return {"record": "project", "id": id_for(place), "name": place.name, "aliases": place.aliases}


def _key(row: dict[str, Any]) -> str:
    return str(row.get("id") or row.get("content"))


def _id(key: str, documents: set[str]) -> str:
    return new_id("document" if key in documents else "memory", f"signet:{key}")


def _agent(original: object) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", str(original or "")).strip("-_.")[:64] or "default"


def _time(written: object) -> str | None:
    return parse_date(str(written)).isoformat() if written else None


def _now() -> str:
    return datetime.now(UTC).isoformat()
