"""A command that the command line waits for."""

import math
import os
import sys
from typing import BinaryIO

from signet_mcp.secrets.jobs import ExecResult, RunningCommand
from signet_mcp.secrets.run import CommandOutcome, Launch, Run, Sink


def run_streaming(launch: Launch, seconds: float | None) -> CommandOutcome:
    """Pass all of its output on as it comes, at the pace of whoever reads it."""
    sinks = _writer(sys.stdout.buffer), _writer(sys.stderr.buffer)
    run = Run(launch, seconds or math.inf, *sinks, stdin=None)
    try:
        return run.wait(drain_seconds=None)
    except KeyboardInterrupt:
        run.stop()
        return run.wait()


def run_collecting(launch: Launch, seconds: float | None) -> ExecResult:
    job = RunningCommand(launch, seconds or math.inf, share_stdin=True)
    job.ended.wait()
    return job.result()


def _writer(stream: BinaryIO) -> Sink:
    # Unbuffered, so that nothing is left to flush into a closed pipe at exit.
    def write(chunk: bytes) -> None:
        while chunk:
            chunk = chunk[os.write(stream.fileno(), chunk) :]

    return write
