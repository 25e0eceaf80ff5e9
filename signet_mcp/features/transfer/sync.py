"""Git sync and auto-commit. A remote that fails never holds memory up."""

import threading
import time
from collections import Counter
from contextlib import suppress

from signet_mcp import schema as args
from signet_mcp.core.intake import credentials_in
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Status
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.memory.erase import step_down_to_erase
from signet_mcp.features.transfer.sync_files import held_back, set_aside
from signet_mcp.features.transfer.sync_round import Round
from signet_mcp.schema import Reply, Request
from signet_mcp.settings_file import SettingsFile
from signet_mcp.text import counted
from signet_sync.errors import SyncError
from signet_sync.git import Exchange, Overtaken, commit_own_files, own_files
from signet_sync.paths import expanded

ATTEMPTS = 5
FAILED = "sync_failed"
DEBOUNCE_SECONDS = 5.0


class SyncRequest(Request):
    remote: args.Sentence | None = None  # To start using.
    # The caller's, since the harness that started the leader may have hidden it.
    ssh_agent: args.Sentence | None = None


class Synced(Reply):
    remote: str
    pulled: int = 0
    pushed: int = 0
    rejected: int = 0
    files: int = 0
    warnings: list[str]

    def text(self) -> str:
        moved = f"{self.pulled:,} pulled, {self.pushed:,} pushed, {counted(self.files, 'file')}"
        rejected = f", {counted(self.rejected, 'record')} rejected" if self.rejected else ""
        return "\n".join([f"Synced with {self.remote}: {moved}{rejected}", *self.warnings])


class Syncer:
    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase) -> None:
        self._knowledge = knowledge
        self._runtime = runtime
        self.lock = threading.RLock()
        self.environment: dict[str, str] = {}
        self._tried_at = float("-inf")

    def exchange(self, remote: str, branch: str) -> Exchange:
        exchange = Exchange(self._runtime.workspace.sync_repository, remote, branch)
        exchange.git.environment = self.environment
        return exchange

    def sync(self, remote: str) -> Counter[str]:
        with self.lock:
            try:
                counts = self._until_pushed(
                    self.exchange(remote, self._runtime.settings.sync.branch)
                )
            except (SyncError, SignetError) as error:
                self._runtime.troubles[FAILED] = str(error)
                raise
            finally:
                self._tried_at = time.monotonic()
                step_down_to_erase(self._runtime)
        self._runtime.troubles.pop(FAILED, None)
        return counts

    def sync_if_due(self) -> bool:
        settings = self._runtime.settings.sync
        if settings.remote is None:
            self._runtime.troubles.pop(FAILED, None)
        elif 0 < settings.interval_seconds <= time.monotonic() - self._tried_at:
            with suppress(SyncError, SignetError):  # `status` shows it, and the next round retries.
                self.sync(settings.remote)
        return False

    def _until_pushed(self, exchange: Exchange) -> Counter[str]:
        counts: Counter[str] = Counter()
        for _ in range(ATTEMPTS - 1):
            with suppress(Overtaken):
                Round(self._runtime, self._knowledge, exchange, counts).run()
                return counts
        Round(self._runtime, self._knowledge, exchange, counts).run()
        return counts


@operation("sync", "free", "operator")
def sync_now(call: Call, request: SyncRequest, syncer: Syncer) -> Synced:
    call.runtime.require_unfrozen()
    with syncer.lock:
        if request.ssh_agent:
            syncer.environment["SSH_AUTH_SOCK"] = request.ssh_agent
        if request.remote:
            _use_remote(call, syncer, request.remote)
        if (remote := call.runtime.settings.sync.remote) is None:
            raise SignetError(
                "No remote is set. Run `signet sync init URL` with a private repository."
            )
        counts = syncer.sync(remote)
    return Synced(remote=remote, **counts, warnings=list(file_faults(call.runtime).values()))


def _use_remote(call: Call, syncer: Syncer, url: str) -> None:
    if credentials_in(call.runtime, url):
        raise SignetError(
            "That URL holds a credential. Leave it out, and let git's helper give it."
        )
    if ":" not in url.partition("/")[0]:
        url = str((call.caller.cwd / expanded(url)).resolve())
    branch = syncer.exchange(url, "").default_branch() or call.runtime.settings.sync.branch
    settings = SettingsFile(call.runtime.workspace.settings_file)
    settings.set("sync.branch", branch)
    settings.set("sync.remote", url)


def file_faults(runtime: Runtime) -> dict[str, str]:
    faults = {}
    if versions := set_aside(runtime.workspace.root):
        faults["sync_conflict"] = (
            f"Sync kept another version of a file: {', '.join(map(str, versions))}. "
            "Move what you want into the file beside it, then delete it."
        )
    if reasons := [reason for reason in held_back(runtime).values() if reason]:
        faults["file_held_back"] = f"{' '.join(reasons)} Remove that, or list it in .sigignore."
    return faults


def report(call: Call, status: Status) -> None:
    settings = call.runtime.settings.sync
    if settings.remote or settings.auto_commit:
        for code, advice in file_faults(call.runtime).items():
            status.degrade(code, advice)


class Committer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._committed: object = None
        self._seen: object = None
        self._seen_at = 0.0

    def step(self) -> bool:
        if not self._runtime.settings.sync.auto_commit:
            return False
        root = self._runtime.workspace.root
        stamps = [(name, (root / name).stat().st_ctime_ns) for name in own_files(root)]
        if stamps != self._seen:
            self._seen, self._seen_at = stamps, time.monotonic()
        elif stamps != self._committed and time.monotonic() - self._seen_at >= DEBOUNCE_SECONDS:
            commit_own_files(root, held_back(self._runtime))
            self._committed = stamps
        return False
