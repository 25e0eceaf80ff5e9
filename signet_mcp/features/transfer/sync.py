"""Git sync and auto-commit. A remote that fails never holds memory up."""

import hashlib
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from signet_mcp import schema as args
from signet_mcp.core.intake import credentials_in
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Status
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.memory.erase import step_down_to_erase
from signet_mcp.features.transfer import sync_files
from signet_mcp.features.transfer.log_export import Outgoing
from signet_mcp.features.transfer.log_import import Incoming, merge_twins
from signet_mcp.features.transfer.log_lines import HEADER, encode, read_log
from signet_mcp.features.transfer.sync_files import Seen, SyncState, held_back, set_aside
from signet_mcp.json_limits import require_sound
from signet_mcp.schema import Reply, Request
from signet_mcp.settings_file import SettingsFile
from signet_mcp.text import counted
from signet_store.meta import PushedRecords
from signet_store.records import Kind
from signet_sync.errors import SyncError
from signet_sync.git import LOGS, Exchange, Overtaken, commit_own_files, own_files
from signet_sync.imports.rows import Row

ATTEMPTS = 5
FAILED = "sync_failed"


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
        url = str((call.caller.cwd / Path(url).expanduser()).resolve())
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


DEBOUNCE_SECONDS = 5.0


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


BATCH = 200
# One commit holds about this much, so that a first sync of a large store needs little memory.
COMMIT_CHARACTERS = 16_000_000
# These are small and have no order of their own, so they are offered whole each time.
UNORDERED_FEEDS = ("scopes", "tombstones", "conversations")

Portable = Mapping[str, Any]


class Round:
    def __init__(
        self, runtime: Runtime, knowledge: KnowledgeBase, exchange: Exchange, counts: Counter[str]
    ) -> None:
        self._knowledge = knowledge
        self._runtime, self._store, self._exchange = runtime, runtime.store, exchange
        self._counts = counts
        self._travelled = PushedRecords(runtime.store.database)
        self._state = SyncState.load(runtime.store)
        self._tip = exchange.fetch()

    def run(self) -> None:
        """Raises Overtaken if another machine pushed meanwhile. Any step is safe to repeat."""
        self._start_over_if_remote_changed()
        if self._tip != self._state.applied:
            self._pull_logs()
            remote = self._exchange.files(self._tip)
            pulled = sync_files.pull_files(self._runtime, self._exchange, remote, self._state.files)
            self._counts["files"] += len(pulled)
            self._state.applied = self._tip
            self._state.save(self._store)
        while self._push():
            pass

    def _start_over_if_remote_changed(self) -> None:
        settings, applied = self._runtime.settings.sync, self._state.applied
        address = f"{settings.remote} {settings.branch}"
        is_intact = applied in (None, self._tip) or (
            self._tip and applied and self._exchange.descends(self._tip, applied)
        )
        if address != self._state.address or not is_intact:
            self._state = SyncState(device=self._state.device, address=address)
            with self._store.transaction():
                self._travelled.clear()
                self._state.save(self._store)

    def _pull_logs(self) -> None:
        blobs = [blob for _, blob in self._exchange.logs_since(self._state.applied, str(self._tip))]
        incoming = Incoming(self._runtime, self._knowledge)
        # Tombstones first, so that what was erased elsewhere never touches the disk here.
        for wanted in (True, False):
            for batch in self._batches(blobs, tombstones=wanted):
                outcomes = incoming.accept(batch)
                self._travelled.add([_digest(record) for record in batch])
                self._counts["pulled"] += sum(each.status == "imported" for each in outcomes)
                self._counts["rejected"] += sum(each.status == "rejected" for each in outcomes)
        merge_twins(self._store, incoming.touched)

    def _batches(self, blobs: Sequence[str], *, tombstones: bool) -> Iterator[list[Portable]]:
        for content in self._exchange.read(blobs):
            rows = list(read_log(content.decode(errors="replace").split("\n")))
            sound = [row.fields for row in rows if isinstance(row, Row) and _is_sound(row.fields)]
            self._counts["rejected"] += (len(rows) - len(sound)) * tombstones
            records = [each for each in sound if (each.get("record") == "tombstone") == tombstones]
            yield from (records[at : at + BATCH] for at in range(0, len(records), BATCH))

    def _push(self) -> bool:
        """Returns whether there may be more."""
        lines, positions, is_full = self._unsent()
        changed = sync_files.files_to_push(self._runtime, self._state.files)
        if lines or changed:
            log = {self._log_name(): "".join([encode(HEADER), *lines.values()]).encode()}
            contents = changed | log if lines else changed
            self._tip = self._exchange.publish(self._tip, contents, f"Sync {self._state.device}")
            blobs = self._exchange.files(self._tip) if changed else {}
            for name, content in changed.items():
                self._state.files[name] = Seen(
                    local=sync_files.digest(content), remote=blobs.get(name)
                )
            self._counts["pushed"] += sum('"record":"evidence"' in line for line in lines.values())
            self._counts["files"] += len(changed)
        self._state.applied, self._state.positions = self._tip, positions
        with self._store.transaction():
            self._travelled.add(lines)
            self._state.save(self._store)
        return is_full

    def _unsent(self) -> tuple[dict[int, str], dict[str, int], bool]:
        """Lines by digest, where each feed then stands, and whether they fill a commit."""
        kinds: list[Kind] = (
            ["memory", "turn"] if self._runtime.settings.sync.transcripts else ["memory"]
        )
        if kinds != self._state.kinds:
            self._state.kinds, self._state.positions = [*kinds], {}
        positions = self._state.positions | dict.fromkeys(UNORDERED_FEEDS, 0)
        lines: dict[int, str] = {}
        size = 0
        for name, feed in Outgoing(
            self._runtime, self._knowledge, kinds, resend=True
        ).feeds.items():
            before = None
            while before != (before := positions.get(name, 0)):
                with self._store.lock:
                    page, positions[name] = feed(before)
                offered = {_digest(each): each for each in (record.portable() for record in page)}
                sent = self._travelled.among(offered) if offered else set()
                new = {key: encode(each) for key, each in offered.items() if key not in sent}
                lines |= new
                if (size := size + sum(map(len, new.values()))) > COMMIT_CHARACTERS:
                    return lines, positions, True
        return lines, positions, False

    def _log_name(self) -> str:
        """A new file each time, in a folder a month, so that a commit costs only what it adds."""
        now = datetime.now(UTC)
        return f"{LOGS}/{self._state.device}/{now:%Y-%m}/{now:%dT%H%M%S}-{uuid4().hex[:8]}.jsonl"


def _digest(record: Portable) -> int:
    """Evidence is sent once, whatever its annotations are by now: changes carry those."""
    name = str(record.get("id")) if record.get("record") == "evidence" else encode(record)
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)


def _is_sound(record: Portable) -> bool:
    try:
        require_sound(record)
    except SignetError:
        return False
    return True
