"""Any value in any argument, log field or MCP line gets an answer or a refusal, never a fault."""

import json
import random

from signet_mcp.errors import SignetError
from signet_mcp.leader.registry import FEATURES
from tests.capture.chats import said, say, settled
from tests.knowledge.beliefs import claim
from tests.support.hooks import Session

TEXTS = ["", "\0", "a\0b", "%_\\'\";--", "\u0301", "İß" * 60, "x" * 300, "~nobody", "[", "k_"]
DATES = ["1000-01-01", "9999-12-31T23:59:59-23:00", "9999-12-31T23:59:59Z"]
NUMBERS = [-1, 0, 2**31, 2**63, 10**400, float("nan"), float("inf")]
SHAPES = [None, True, [], [""], ["\0"], [[]], {}, {"\0": 1}]
FACT = {"entity": "billing-api", "aspect": "storage", "claim": "database", "value": "PostgreSQL"}
SENTENCE = "The billing-api service runs on PostgreSQL"


def suited_to(value):
    """Most of the time is spent past validation that way."""
    if isinstance(value, bool | list | dict):
        return SHAPES
    return NUMBERS if isinstance(value, int | float) else [*TEXTS, *DATES, None, 1]


def spoilt(value):
    """Copies of a JSON value, each with one part replaced."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: each} for each in (*suited_to(inner), *spoilt(inner)))
    elif isinstance(value, list) and value:
        yield from ([each] for each in (*suited_to(value[0]), *spoilt(value[0])))


def faults_in(agent, calls):
    leader, faults = agent.call("status")["leader"]["pid"], []
    for name, arguments in calls:
        try:
            agent.call(name, **arguments)
        except SignetError as error:
            if "of its own" in str(error) or "\n" in str(error) or "store" in str(error)[:12]:
                faults.append((name, ascii(arguments)[:600], str(error)[:90]))
    assert (faults, agent.call("status")["leader"]["pid"]) == ([], leader)


def test_no_argument_of_any_tool_causes_a_fault(agent):
    saved = agent.store(SENTENCE, structured=[FACT])
    agent.call("dream", run="first")
    usual = FACT | {"id": saved, "ids": ["m_none"], "ratings": {saved: 1}, "reason": "why"}
    usual |= {"query": "billing last week", "content": SENTENCE, "to": "codex", "type": "fact"}
    usual |= {"tags": ["a"], "hints": ["b"], "structured": [FACT], "importance": 0.5, "group": ""}
    usual |= {"limit": 5, "offset": 0, "context": 1, "project": ".", "supersedes": "m_none"}
    usual |= {"operations": [claim(saved, SENTENCE, "PostgreSQL", confidence=0.9, reason="said")]}
    usual |= dict.fromkeys(["since", "until", "now", "occurred_at", "valid_until"], "2026-03-01")
    calls = []
    for tool in (tool for feature in FEATURES for tool in feature.all_operations):
        if tool.name.startswith(
            ("memory_", "knowledge_", "agent_m", "session_", "apply", "signet")
        ):
            fields = tool.request.model_fields if tool.name != "memory_erase" else {}
            base = {n: usual[n] for n, f in fields.items() if n in usual and f.is_required()}
            for name in sorted(fields.keys() & usual.keys()):
                calls += [(tool.name, base | each) for each in spoilt({name: usual[name]})]

    faults_in(agent, calls)


def test_no_field_of_any_log_record_causes_a_fault(signet, agent):
    saved = agent.store(f"{SENTENCE} 16", structured=[FACT], tags=["a"], valid_until="2030-01-01")
    agent.call("memory_modify", id=saved, pinned=True, reason="matters")
    agent.call("memory_forget", ids=[agent.store("One two three four five")], reason="wrong")
    agent.call("dream", run="second")
    records = {r["record"]: r for r in map(json.loads, signet.run("export").stdout.splitlines())}
    assert len(records) == 8
    changed = [each for record in records.values() for each in spoilt(record)]
    for number, record in enumerate(changed):
        if record.get("id") == records["evidence"]["id"]:
            record["id"] = f"m_{number:014}"

    faults_in(agent, [("log_import", {"records": [record]}) for record in changed])
    assert signet.run("export").returncode == 0 and agent.search("billing")
    assert "billing" in Session(signet).start()


def test_no_field_of_a_hooks_payload_causes_a_fault_or_stops_capture(signet, agent, home):
    payload = {"session_id": "s", "cwd": "/", "prompt": "hi", "transcript_path": "/none"}
    say(home / "\udc80", signet.project, "In a file whose name is not UTF-8")
    (home / "link").symlink_to("\udc80")
    (home / "loop").symlink_to("loop")
    paths = [f"{home}/{name}" for name in ("a\0b", "x" * 300, "\udc80", "", "link", "loop")]
    payloads = [*spoilt(payload), *(payload | {n: p} for n in payload for p in paths)]
    times = {"launched_at": 1, "deadline": 2**32}
    hooks = [
        ("hook", {"event": event, "payload": json.dumps(each), **times})
        for each in payloads
        for event in ("user-prompt-submit", "checkpoint")
    ]

    faults_in(signet.client(harness="claude-code"), hooks)
    chat = say(home / "chat.jsonl", signet.project, "Still captured")
    Session(signet, "chat").hook("checkpoint", transcript=str(chat))
    assert settled(agent) and "Still captured" in said(agent)


def test_a_server_outlives_any_line(signet):
    chance, server = random.Random(1), signet.serve(revision=None)
    params = {"name": "memory_list", "arguments": {"type": "é"}, "_meta": {}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    lines = [json.dumps(each).encode() for each in spoilt(request)]
    for line in chance.sample(lines, 40):
        at = chance.randrange(len(line))
        lines += [line[:at], line[:at] + chance.randbytes(3) + line[at:]]
    server.open("2025-11-25")

    server.process.stdin.write(b"\n".join([*lines, b"", b"null", b"[]", b"\xff\xfe", b""]))
    server.send(request | {"id": "last", "params": {"name": "memory_list"}})

    while (reply := server.receive()).get("id") != "last":
        assert "result" in reply or "error" in reply
    assert "memories" in reply["result"]["structuredContent"]
