"""Running the features' background jobs, so that they yield to requests and never fail silently."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from signet_mcp.core.feature import Job
from signet_mcp.core.log import explain, log
from signet_mcp.core.runtime import Runtime

RETRY_SECONDS = 5.0
# A slice that takes longer is abandoned at shutdown. Every job must survive a kill anyway.
SHUTDOWN_SECONDS = 2.0


@contextmanager
def running(jobs: Sequence[Job], runtime: Runtime) -> Iterator[None]:
    threads = [
        threading.Thread(target=_repeat, args=[job, runtime], name=job.name, daemon=True)
        for job in jobs
    ]
    for job, thread in zip(jobs, threads, strict=True):
        runtime.wake(job.name)
        thread.start()
    try:
        yield
    finally:
        runtime.activity.stopping.set()
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for job, thread in zip(jobs, threads, strict=True):
            runtime.wake(job.name)
            thread.join(max(deadline - time.monotonic(), 0))


def _repeat(job: Job, runtime: Runtime) -> None:
    alarm, stopping = runtime.alarms[job.name], runtime.activity.stopping
    pause = 0.0
    while not stopping.is_set():
        alarm.wait(pause)
        if job.yields and not stopping.is_set():
            runtime.activity.wait_until_quiet()
        alarm.clear()
        if not stopping.is_set():
            pause = _step(job, runtime)


def _step(job: Job, runtime: Runtime) -> float:
    """Run one slice, and return how long to rest."""
    trouble = f"{job.name}_failed"
    try:
        if job.mutates and runtime.settings.frozen:
            return min(job.interval, RETRY_SECONDS)
        with runtime.activity.background_slice():
            more = job.step(runtime)
    except Exception as error:
        cause = explain(error)
        if runtime.troubles.get(trouble) != cause:
            log.warning("%s: %s", job.name, cause)
        runtime.troubles[trouble] = cause
        return RETRY_SECONDS
    runtime.troubles.pop(trouble, None)
    if more:
        runtime.activity.touch()
    return 0.0 if more else job.interval
