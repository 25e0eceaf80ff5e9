"""Commands that may outlast one tool call, with a bounded record of their output."""

import threading
import uuid
from subprocess import DEVNULL
from typing import Literal

from signet_mcp.errors import SignetError
from signet_mcp.schema import Reply
from signet_mcp.secrets.run import CommandOutcome, Launch, Run

KEPT_BYTES = 8 * 1024  # At each end of each stream.
MAX_RUNNING = 8
MAX_REMEMBERED = 64


class ExecResult(Reply):
    status: Literal["running", "completed", "failed", "timed_out", "stopped"]
    exit_code: int | None = None  # Negative if a signal ended it.
    stdout: str
    stderr: str
    job_id: str | None = None

    def text(self) -> str:
        head = self.status + ("" if self.exit_code is None else f", exit code {self.exit_code}")
        if self.job_id:
            head += f"; call secret_exec_status with job_id={self.job_id}"
        streams = {"stdout": self.stdout, "stderr": self.stderr}
        return "\n".join([head, *(f"{name}:\n{text}" for name, text in streams.items() if text)])


class OutputExcerpt:
    """The beginning and the end of a stream. It is cut after redaction, so never in a secret."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept = bytearray()
        self._omitted = 0

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._kept += chunk
            excess = max(len(self._kept) - 2 * KEPT_BYTES, 0)
            del self._kept[KEPT_BYTES : KEPT_BYTES + excess]
            self._omitted += excess

    def text(self) -> str:
        with self._lock:
            gap = f"\n[truncated: {self._omitted} bytes left out; filter the output to see them]\n"
            middle = gap.encode() if self._omitted else b""
            whole = self._kept[:KEPT_BYTES] + middle + self._kept[KEPT_BYTES:]
        return whole.decode(errors="replace")


class RunningCommand:
    def __init__(self, launch: Launch, seconds: float, *, share_stdin: bool = False) -> None:
        self.id = f"job-{uuid.uuid4().hex[:8]}"
        self.ended = threading.Event()
        self._stdout, self._stderr = OutputExcerpt(), OutputExcerpt()
        self._outcome: CommandOutcome | None = None
        self._run = Run(
            launch,
            seconds,
            self._stdout.add,
            self._stderr.add,
            stdin=None if share_stdin else DEVNULL,
        )
        threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        self._run.stop()

    def result(self) -> ExecResult:
        outcome = self._outcome
        return ExecResult(
            status=outcome.status if outcome else "running",
            exit_code=outcome.exit_code if outcome else None,
            stdout=self._stdout.text(),
            stderr=self._stderr.text(),
            job_id=None if outcome else self.id,
        )

    def _watch(self) -> None:
        self._outcome = self._run.wait()
        self.ended.set()


class Jobs:
    """One server's jobs. They end when it does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: dict[str, RunningCommand] = {}

    def start(self, launch: Launch, seconds: float) -> RunningCommand:
        with self._lock:
            ended = [job.id for job in self._jobs.values() if job.ended.is_set()]
            if len(self._jobs) - len(ended) >= MAX_RUNNING:
                raise SignetError(
                    f"{MAX_RUNNING} commands are already running, which is the limit. "
                    "Wait for one with secret_exec_status."
                )
            for job_id in ended[:-MAX_REMEMBERED]:
                del self._jobs[job_id]
            job = RunningCommand(launch, seconds)
            self._jobs[job.id] = job
            return job

    def get(self, job_id: str) -> RunningCommand:
        if job := self._jobs.get(job_id):
            return job
        raise SignetError(
            f"No job has id {job_id!r}. Jobs end with the server that started them: "
            "run secret_exec again."
        )
