"""Checking each link between a harness and the store, and mending what Signet safely can.

Nothing that cannot be rebuilt is ever deleted.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from signet_mcp import __version__
from signet_mcp.core.status import SourceStatus, TeamStatus
from signet_mcp.embedding.download import is_downloaded
from signet_mcp.errors import SignetError
from signet_mcp.features.transfer.restore import restore
from signet_mcp.schema import Record, Reply
from signet_mcp.settings_file import SettingsFile
from signet_mcp.setup.connect import Connector
from signet_mcp.setup.prepare import prepare_model
from signet_mcp.text import counted
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.stop import stop_leader
from signet_store.backups import copy_up_to_damage
from signet_store.errors import StoreError
from signet_store.wal import DamagedLog
from signet_sync.errors import SyncError
from signet_sync.git import discard_if_damaged
from signet_sync.harnesses.connection import Check, Connection, check_harness
from signet_sync.harnesses.installation import Installation

# These pass by themselves, or were chosen.
HARMLESS = {"model_loading", "vectors_pending", "vectors_disabled"}
ADD_HNSWLIB = (
    "hnswlib would be quicker: with a C++ compiler, run scripts/install again or install Signet "
    "with its `hnsw` extra, then run `signet stop`."
)
COMMAND_DEADLINE_SECONDS = 20
CATCH_UP_SECONDS = 3


class Finding(Record):
    subject: str
    link: str
    ok: bool
    finding: str
    fix: str | None = None


class Diagnosis(Reply):
    checks: list[Finding]
    fixed: list[str]

    @property
    def faults(self) -> list[Finding]:
        return [check for check in self.checks if not check.ok]

    def text(self) -> str:
        lines = [f"fixed {repair}" for repair in self.fixed]
        for check in self.checks:
            name = f"{check.subject} {check.link}"
            lines.append(f"{'ok' if check.ok else 'FAIL':<5} {name:<24} {check.finding}")
            if check.fix:
                lines.append(f"{'':<30} {check.fix}")
        return "\n".join(lines)

    def require_health(self) -> None:
        if self.faults:
            first = self.faults[0]
            failed = counted(len(self.faults), "check")
            raise SignetError(f"{failed} failed. First: {first.finding} {first.fix}")


class Doctor:
    def __init__(self, connector: Connector, leader: LeaderClient) -> None:
        self._connector = connector
        self._workspace = connector.workspace
        self._leader = leader

    def examine(self, *, fix: bool) -> Diagnosis:
        found = self._findings()
        fixed = [f"{f.subject} {f.link}" for f in found if fix and not f.ok and self._mend(f)]
        if fixed:
            found = self._findings()
        remaining = {f"{each.subject} {each.link}" for each in found if not each.ok}
        return Diagnosis(checks=found, fixed=[name for name in fixed if name not in remaining])

    def _findings(self) -> list[Finding]:
        return [
            Finding(
                subject=subject, link=c.link, ok=not c.fix, finding=c.finding, fix=c.fix or None
            )
            for subject, c in self._checks()
        ]

    def _checks(self) -> Iterator[tuple[str, Check]]:
        yield "signet", self._command()
        try:
            SettingsFile(self._workspace.settings_file).read()
        except SignetError as error:
            yield "signet", Check.failed("settings", error)
            return
        status = None
        try:
            status = self._status()
        except SignetError as error:
            is_log = str(error) == str(DamagedLog(self._workspace.database))
            yield "signet", Check.failed("log" if is_log else "leader", error)
        else:
            yield from (("signet", check) for check in self._running(status))
        yield from self._harnesses(status)

    def _status(self) -> dict[str, Any]:
        """A leader that has only just started is given a moment to catch up on transcripts."""
        deadline = time.monotonic() + CATCH_UP_SECONDS
        while (status := self._leader.call("status", {}).result)["pending"]["capture"]:
            if time.monotonic() > deadline:
                break
            time.sleep(0.1)
        return status

    def _command(self) -> Check:
        signet = self._connector.launch.signet
        with suppress(OSError, subprocess.SubprocessError):
            output = subprocess.check_output(
                [signet, "--version"], timeout=COMMAND_DEADLINE_SECONDS
            )
            if __version__.encode() in output:
                return Check("command", f"{signet}, version {__version__}.")
        return Check("command", f"{signet} does not run this version.", "Install Signet again.")

    def _running(self, status: dict[str, Any]) -> Iterator[Check]:
        yield Check("leader", f"pid {status['leader']['pid']}, in {self._workspace.root}.")
        team = status.get("team") and TeamStatus.model_validate(status["team"])
        yield Check("store", f"Local, and {team.line()}." if team else "Local.")
        for log in sorted(self._workspace.backups.glob("*.duckdb.wal")):
            yield Check("log", f"Some writes are not in the store, but only in the damaged {log}.")
        faults = {code: text for code, text in status["advice"].items() if code not in HARMLESS}
        yield self._model(faults.pop("model_unavailable", None))
        if key_file := faults.pop("secrets_key_file", None):  # The only way, with no keychain.
            yield Check("vault", key_file)
        if vectors := status["counts"].get("vectors_without_graph"):
            yield Check("index", f"{vectors:,} vectors are searched one by one. {ADD_HNSWLIB}")
        for code, advice in faults.items():
            yield Check.failed(code, advice)
        for source in map(SourceStatus.model_validate, status.get("sources", [])):
            is_faulty = source.unavailable or source.incomplete
            fix = "Once that is mended, run `signet source sync`." if is_faulty else ""
            yield Check("source", f"{source.location}: {source.state()}.", fix)

    def _model(self, fault: str | None) -> Check:
        embedding = SettingsFile(self._workspace.settings_file).read().embedding
        if embedding.provider == "none":
            return Check("model", "Turned off: search is by keyword only.")
        if not is_downloaded(embedding):
            return Check("model", f"{embedding.model} is not downloaded.", "Run `signet setup`.")
        return Check.failed("model", fault) if fault else Check("model", f"{embedding.model}.")

    def _harnesses(self, status: dict[str, Any] | None) -> Iterator[tuple[str, Check]]:
        connected, unconnected = self._connector.connected(), self._connector.unconnected()
        if not connected and not unconnected:
            advice = "None was found. Install one, then run `signet setup`."
            yield "signet", Check("harnesses", advice)
        for installation in connected:
            for check in check_harness(Connection(installation, self._connector.launch)):
                yield installation.name, check
            if status and installation.harness.transcripts:
                yield installation.name, _last_capture(installation, status)
        for found in unconnected:
            advice = f"Installed but not connected; `signet connect {found.name}` would connect it."
            yield found.name, Check("config", advice)

    def _mend(self, fault: Finding) -> bool:
        """Trust and the user's own switches are theirs to change."""
        with suppress(SignetError, StoreError, SyncError, OSError):  # The next check reports it.
            if fault.link == "log":
                recover_log(self._leader)
                return True
            if fault.link == "sync_failed":
                return rebuild_sync_repository(self._leader)
            if fault.link == "leader":
                stop_leader(self._workspace)
                return True
            if fault.link == "model" and prepare_model(self._workspace) is None:
                stop_leader(self._workspace)  # Its successor loads the model at once.
                return True
            for installation in self._connector.connected():
                if (fault.subject, fault.link) == (installation.name, "config"):
                    return bool(self._connector.connect(installation).changes)
        return False


def harness_faults(connector: Connector) -> list[Finding]:
    """What `doctor` would fail in the connected harnesses' own files."""
    return [
        Finding(subject=each.name, link=check.link, ok=False, finding=check.finding, fix=check.fix)
        for each in connector.connected()
        for check in check_harness(Connection(each, connector.launch))
        if check.fix
    ]


def _last_capture(installation: Installation, status: dict[str, Any]) -> Check:
    """Silence may only mean disuse. A transcript that cannot be read degrades the status."""
    if last := status.get("last_capture", {}).get(installation.name):
        return Check("capture", f"Last at {datetime.fromisoformat(last).astimezone():%F %H:%M}.")
    return Check("capture", f"Nothing yet from {installation.transcript_root}.")


def recover_log(leader: LeaderClient) -> None:
    """As a restore, which keeps the store that it replaces and applies what was forgotten since."""
    workspace = leader.workspace
    with tempfile.TemporaryDirectory(dir=workspace.memory, prefix=".log.", suffix=".tmp") as folder:
        copy_up_to_damage(workspace.database, copy := Path(folder) / workspace.database.name)
        restore(leader, copy)


def rebuild_sync_repository(leader: LeaderClient) -> bool:
    if discarded := discard_if_damaged(leader.workspace.sync_repository):
        stop_leader(leader.workspace)  # It may be half way through a round.
        leader.call("sync")
    return discarded
