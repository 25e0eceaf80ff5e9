"""The `secrets` toolset. It runs in the harness's own server, not in the leader, so that a command
has that harness's folder, environment and sandbox, and ends with it."""

import asyncio
import threading

from signet_mcp.errors import SignetError
from signet_mcp.schema import Reply, parse_request
from signet_mcp.secrets.jobs import ExecResult, Jobs, RunningCommand
from signet_mcp.secrets.keeping import list_secrets, open_vault
from signet_mcp.secrets.launch import prepare_launch
from signet_mcp.secrets.requests import REQUESTS, ExecRequest, StatusRequest
from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace

POLL_SECONDS = 0.02
# Long enough to slow a model that polls, short enough to look at a server that never ends.
STATUS_WAIT_SECONDS = 3


class SecretTools:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = SettingsFile(workspace.settings_file)
        self._jobs = Jobs()

    def call_and_wait(
        self, name: str, arguments: dict[str, object], cancelled: threading.Event
    ) -> Reply:
        async def unless_cancelled() -> Reply:
            call = asyncio.create_task(self.call(name, arguments))
            while not (await asyncio.wait([call], timeout=POLL_SECONDS))[0]:
                if cancelled.is_set():
                    raise SignetError("The call was cancelled.")  # `run` then cancels the task.
            return call.result()

        return asyncio.run(unless_cancelled())

    async def call(self, name: str, arguments: dict[str, object]) -> Reply:
        """Running servers of release 0.1.0 load this late, and await it."""
        match parse_request(REQUESTS[name], arguments):
            case ExecRequest() as request:
                return await self._execute(request)
            case StatusRequest(job_id=job_id):
                return await _result_within(STATUS_WAIT_SECONDS, self._jobs.get(job_id))
            case _:
                return list_secrets(open_vault(self._workspace))

    async def _execute(self, request: ExecRequest) -> ExecResult:
        patience = self._settings.read().secrets.exec_wait_seconds
        vault = open_vault(self._workspace)
        launch = await asyncio.to_thread(prepare_launch, vault, request.command, request.secrets)
        job = self._jobs.start(launch, request.timeout_seconds)
        try:
            return await _result_within(patience, job)
        except asyncio.CancelledError:
            job.stop()  # Nobody will ever learn its id.
            raise


async def _result_within(seconds: float, job: RunningCommand) -> ExecResult:
    """Polls, so that it can be cancelled."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds
    while not job.ended.is_set() and clock() < deadline:
        await asyncio.sleep(POLL_SECONDS)
    return job.result()
