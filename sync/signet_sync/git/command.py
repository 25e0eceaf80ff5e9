"""Running git with nobody to answer it: no prompt, no pager, and a deadline."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from signet_sync.errors import SyncError

DEADLINE_SECONDS = 120
# A harness that was started from a git hook passes these on, and they name its repository.
_OTHER_REPOSITORY = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
_SETTINGS = ("gc.autoDetach=false", "maintenance.autoDetach=false", "core.fsmonitor=false")


class GitFailed(SyncError):
    pass


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment: Mapping[str, str] = {}

    def run(self, *words: str, stdin: bytes = b"") -> bytes:
        inherited = {k: v for k, v in os.environ.items() if k not in _OTHER_REPOSITORY}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            # In a session of its own it has no terminal to ask on, and can be ended whole.
            process = subprocess.Popen(
                ["git", "-C", str(self.folder), *settings, *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**inherited, **self.environment, **_UNATTENDED},
                start_new_session=True,
            )
        except OSError as error:
            raise SyncError(f"git cannot be run ({error.strerror}). Install git.") from error
        with process, _ending_with_us(process.pid):
            output, errors = _finish(process, stdin)
        if process.returncode:
            raise GitFailed(_cause(errors or output))
        return output

    def text(self, *words: str) -> str:
        return self.run(*words).decode(errors="replace").strip()

    def succeeds(self, *words: str) -> bool:
        try:
            self.run(*words)
        except GitFailed:
            return False
        return True


@contextmanager
def _ending_with_us(group: int) -> Iterator[None]:
    """If this process dies, nothing else would enforce the deadline on a remote that hangs."""
    with subprocess.Popen(
        ["/bin/sh", "-c", f"read -r _ || kill -s TERM -- -{group}"],
        stdin=subprocess.PIPE,
        start_new_session=True,
    ) as guard:
        yield
        guard.communicate(b"\n")


def _finish(process: "subprocess.Popen[bytes]", stdin: bytes) -> tuple[bytes, bytes]:
    try:
        return process.communicate(stdin, timeout=DEADLINE_SECONDS)
    except subprocess.TimeoutExpired as error:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        raise GitFailed(f"no answer within {DEADLINE_SECONDS} s") from error


def _cause(errors: bytes) -> str:
    lines = [line.strip() for line in errors.decode(errors="replace").splitlines()]
    telling = [line for line in lines if line and not line.startswith(("hint:", "To "))]
    cause = "; ".join(line.removeprefix("fatal: ").rstrip(".") for line in telling[:2])
    return re.sub(r"://[^/@\s]*@", "://", cause)[:300] or "git failed"
