"""A harness as a child of the leader: in an empty folder, and gone with all that it started."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from signet_mcp.core.intake import clean
from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import SignetError
from signet_mcp.features.dreaming.dreamer import Lost, Outage
from signet_mcp.secrets.launch import prepare_launch
from signet_mcp.secrets.run import Launch, Run, Sink
from signet_mcp.secrets.vault import Vault
from signet_mcp.text import one_line
from signet_mcp.workspace import DREAMING_FOLDER

# A leader may have been started with a PATH that its harness had filtered.
USUAL_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin")
# All that a harness inherits. The leader has the environment of whichever project started it, and
# that project's key or gateway would be used for every project's evidence.
INHERITED = re.compile(
    r"""
    HOME | USER | LOGNAME | SHELL | TERM | TMPDIR | TZ | LANG | LC_[A-Z]+
    # Where the sign-in is kept.
    | XDG_(CONFIG|DATA|STATE|CACHE)_HOME | XDG_RUNTIME_DIR | DBUS_SESSION_BUS_ADDRESS
    # How this machine reaches the network.
    | (?i:(HTTPS?|ALL|NO)_PROXY) | SSL_CERT_(FILE|DIR) | NODE_EXTRA_CA_CERTS
    # Where a version manager's shim finds the program.
    | VOLTA_HOME | (ASDF|MISE)_DATA_DIR
    # What the user has opted out of.
    | DO_NOT_TRACK | DISABLE_(TELEMETRY|ERROR_REPORTING|AUTOUPDATER)
    | CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC
    """,
    re.VERBOSE,
)


class Finished(NamedTuple):
    stdout: str
    stderr: str
    succeeded: bool


class Program:
    def __init__(self, runtime: Runtime, default: str | None = None) -> None:
        self._runtime, self.settings = runtime, runtime.settings.dreaming
        if not (command := self.settings.command or ([default] if default else [])):
            raise Outage('The acp dreamer needs dreaming.command, such as ["gemini", "--acp"].')
        folders = [*os.get_exec_path(), *(str(Path(each).expanduser()) for each in USUAL_FOLDERS)]
        found = shutil.which(Path(command[0]).expanduser(), path=os.pathsep.join(folders))
        if not (found and Path(found).is_absolute()):
            raise Outage(
                f"Dreaming cannot find the program {command[0]!r}. "
                "Put its full path in dreaming.command."
            )
        self._path, self._arguments = Path(found), command[1:]
        # A program from npm needs the `node` that is installed beside it.
        path = os.pathsep.join([*os.get_exec_path(), str(self._path.parent)])
        inherited = {name: text for name, text in os.environ.items() if INHERITED.fullmatch(name)}
        workspace = str(runtime.workspace.root)
        self._environment = inherited | {"PATH": path, "SIGNET_WORKSPACE": workspace}

    def follow_harness(self, name: str, variable: str, usual: str) -> None:
        """Use the folder that `signet connect` saw, which holds the user's login."""
        folder = self._runtime.settings.harnesses.get(name, {}).get("folder")
        if folder and Path(folder).expanduser() != Path(usual).expanduser():
            self._environment[variable] = str(Path(folder).expanduser())

    def start(self, words: Sequence[str], folder: Path, stdin: int, out: Sink, err: Sink) -> Run:
        command = [str(self._path), *self._arguments, *words]
        keys = self._keys()
        environment = self._environment | self.settings.environment | keys
        environment |= {"SIGNET_BYPASS": "1", "PWD": str(folder)}
        launch = Launch(self._path, command, environment, redacted=keys)
        return Run(launch, self.settings.timeout_seconds, out, err, stdin=stdin, folder=folder)

    def run(self, words: Sequence[str], folder: Path, text: str = "") -> Finished:
        out, err = bytearray(), bytearray()
        with tempfile.TemporaryFile() as stdin:
            stdin.write(text.encode())
            stdin.seek(0)
            status = self.start(words, folder, stdin.fileno(), out.extend, err.extend).wait().status
        if status == "timed_out":
            raise self.timed_out()
        stdout, stderr = (stream.decode(errors="replace") for stream in (out, err))
        return Finished(stdout, stderr, status == "completed")

    def timed_out(self) -> Lost:
        return Lost(
            f"{self._path.name} did not answer in {self.settings.timeout_seconds:g} s. "
            "Check that it works by itself, or raise dreaming.timeout_seconds."
        )

    def failed(self, output: str) -> Outage:
        last_words = clean(self._runtime, output[-4000:]).strip().rpartition("\n")[2]
        return Outage(
            f"{self._path.name} could not dream ({one_line(last_words, 200) or 'no output'}). "
            "Check that it is signed in and up to date. It inherits no key or gateway: "
            "give it any that it needs in dreaming.secret_environment and dreaming.environment."
        )

    def _keys(self) -> dict[str, str]:
        if not (variables := self.settings.secret_environment):
            return {}
        runtime = self._runtime
        vault = Vault(runtime.workspace.secrets, runtime.settings.secrets, attended=False)
        try:
            launch = prepare_launch(vault, [str(self._path)], variables)
        except SignetError as error:
            raise Outage(f"Dreaming cannot read its key. {error}") from error
        return {variable: launch.environment[variable] for variable in variables}


@contextmanager
def empty_folder() -> Iterator[Path]:
    """Signet knows it by its name: a session in it is not captured, and gets no tools."""
    with tempfile.TemporaryDirectory(prefix=DREAMING_FOLDER, ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()
