"""Once the faults are over: does the product hold what the ledger says, and nothing else?"""

from pathlib import Path

from evals.soak.ledger import Ledger
from evals.soak.stage import Stage, eventually, within
from evals.soak.workload import hang_up
from evals.speed.stdio import Client
from signet_mcp.workspace import Workspace


def audit(stage: Stage, ledger: Ledger, inspector: Client) -> None:
    stage.insist("dream")
    stage.insist("sync")
    eventually("the backlogs to end", lambda: _is_settled(stage), pause=2)
    for kind in ("memory", "turn", "document"):
        ledger.compare("The store", kind, _everything(inspector, kind))
    _audit_rules(stage, ledger)
    _search_for_each(ledger, inspector)
    hang_up(inspector)
    _audit_another_machine(stage, ledger)
    _audit_what_is_left(stage, ledger)
    for refusal in ledger.refusals:
        ledger.require("fault of its own" not in refusal, refusal)


def drafts_in(workspace: Workspace) -> list[str]:
    return [str(path.relative_to(workspace.root)) for path in workspace.root.rglob(".*.tmp*")]


def files_holding(workspace: Workspace, word: str) -> list[str]:
    """Erasure says that it cannot reach a git history."""
    files = filter(Path.is_file, workspace.root.rglob("*"))
    return [f.name for f in files if "sync.git" not in f.parts and word.encode() in f.read_bytes()]


def _is_settled(stage: Stage) -> bool:
    status = stage.insist("status")
    return not (status["pending"]["capture"] or status["pending"]["embedding"])


def _everything(server: Client, kind: str) -> list[str]:
    texts, request = [], {"kind": kind, "all_projects": True, "limit": 100, "offset": 0}
    while request["offset"] is not None:
        page = server.call("memory_list", request).structured
        texts += [row["content"] for row in page["memories"]]
        request["offset"] = page.get("next_offset")
    return texts


def _search_for_each(ledger: Ledger, server: Client) -> None:
    for fact in ledger.facts:
        if fact.kind == "memory" and fact.state != "unsure":
            hits = server.call("memory_search", {"query": fact.word}).structured["hits"]
            is_found = any(hit["id"] == fact.id for hit in hits)
            ledger.require(is_found == (fact.state == "kept"), f"Found {is_found}: {fact}")
        if fact.has_claim and fact.state in ("kept", "forgotten"):
            reply = server.call("knowledge_list_claims", {"entity": fact.word})
            claims = len(reply.structured.get("claims", []))
            ledger.require(claims == (fact.state == "kept"), f"{claims} claims from {fact}")


def _audit_rules(stage: Stage, ledger: Ledger) -> None:
    rules = stage.insist("rules", "list", "--all-projects", "--status", "active")["rules"]
    for fact in ledger.facts:
        if fact.is_rule:
            said = [s for rule in rules for s in rule["sources"] if s["quote"] == fact.text]
            ledger.require(len(said) == 1, f"{len(said)} rules from {fact}")


def _audit_another_machine(stage: Stage, ledger: Ledger) -> None:
    elsewhere = ("--workspace", str(stage.home / "elsewhere"))
    stage.insist("config", "set", "embedding.provider", "none", *elsewhere)
    stage.insist("sync", "init", stage.remote, *elsewhere)
    stage.insist("sync", *elsewhere)
    server = stage.serve(*elsewhere)
    ledger.compare("A machine that synced", "memory", _everything(server, "memory"))
    hang_up(server)
    stage.insist("stop", *elsewhere)


def _audit_what_is_left(stage: Stage, ledger: Ledger) -> None:
    advice = stage.insist("status")["advice"]
    ledger.require(not advice, f"Still degraded: {advice}")
    stage.configure("leader.idle_exit_seconds", 1)
    within(60, lambda: not stage.sandbox.processes(), 0.5)
    for process in stage.sandbox.processes():
        ledger.violations.append(f"Left running: {process.cmdline()}")
    ledger.require(not (drafts := drafts_in(stage.workspace)), f"Drafts are left: {drafts}")
    for fact in ledger.facts:
        if fact.state == "erased":
            files = files_holding(stage.workspace, fact.word)
            ledger.require(not files, f"{files} still hold {fact}")
