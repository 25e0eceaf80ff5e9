"""Short ways to give evidence, send operations and read what is believed."""

import itertools
import json

import pytest

from signet_mcp.errors import SignetError
from tests.capture.chats import import_files

_sessions = itertools.count()


def claim(source, quote, value, operation="set_claim_value", *, payload=None, **envelope):
    slot = {"entity": "billing-api", "aspect": "storage", "claim": "database", "value": value}
    return cite(operation, source, quote, **slot | (payload or {})) | envelope


def cite(operation, source, quote, **payload):
    evidence = [{"source_ref": source, "quote": quote}]
    return {"operation": operation, "payload": payload, "evidence": evidence}


def tidy(operation, **payload):
    flag = {"operation": "flag", "payload": payload, "reason": "looks stale"}
    return [flag, {"operation": operation, "payload": payload, "provenance": "attention:$0"}]


def apply(client, *operations):
    return client.call("apply_ontology_ops", operations=list(operations))["outcomes"]


def refusal(client, *operations):
    with pytest.raises(SignetError) as raised:
        apply(client, *operations)
    return str(raised.value)


def learn(client, value, operation="set_claim_value", payload=None, **stored):
    """Save a sentence and claim its value. Returns the memory's id and the outcome."""
    text = f"The {(payload or {}).get('entity', 'billing-api')} service runs on {value}"
    source = client.store(text, **stored)
    return source, apply(client, claim(source, text, value, operation, payload=payload))[0]


def turn(client, folder, text, role="user", when="2026-03-01T09:00:00Z"):
    key = f"s{next(_sessions)}"
    session = {"session_key": key, "timestamp": when, "messages": [{"role": role, "content": text}]}
    (path := folder / f"{key}.jsonl").write_text(json.dumps(session) + "\n")
    import_files(client, path)
    turns = client.call("memory_list", kind="turn", limit=200)["memories"]
    return next(each["id"] for each in turns if each["session_key"] == key)


def claims(client, entity="billing-api", **options):
    return client.call("knowledge_list_claims", entity=entity, **options)["claims"]


def values(client, entity="billing-api", **options):
    return sorted(each["value"] for each in claims(client, entity, **options))


def statuses(client, entity="billing-api"):
    return {each["value"]: each["status"] for each in claims(client, entity, status="all")}


def proposals(client):
    return client.call("review_list", kind="proposal")["items"]
