"""The hook's process. Whatever is broken, it exits 0 in time. Standard library only."""

import json
import os
import select
import signal
import sys
import time
from typing import Any, NoReturn

from signet_mcp.features.context.events import (
    CHECKPOINT,
    COMPACTION,
    END,
    POST_TOOL,
    PRE_TOOL,
    PROMPT,
    START,
)
from signet_mcp.hooks.tool import INPUT_SECONDS

# For each event: how long the leader is waited for, and when the process ends regardless.
SECONDS = {
    START: (3.0, 4.0),
    PROMPT: (1.4, 1.7),
    PRE_TOOL: (3.0, 3.5),
    POST_TOOL: (2.0, 2.5),
    COMPACTION: (1.0, 1.3),
    CHECKPOINT: (1.0, 1.3),
    END: (1.0, 1.3),
}
OPTIONS = ("--harness", "--workspace", "--agent")
USAGE = f"Usage: signet hook {'|'.join(SECONDS)} --harness NAME [--workspace DIR] [--agent NAME]"
MOST_INPUT_BYTES = 64 * 1024 * 1024
# Of a longer text, such as a pasted log, the question is at one end or the other.
LONGEST_TEXT = 4000
LONGEST_CALL = 200_000  # A patch names its files all the way through.


def run_hook(words: list[str], received: bytes = b"") -> NoReturn:
    try:
        for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _leave)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        _run(words, received)
    except BaseException as error:
        os.write(2, f"signet hook: {error}\n".encode(errors="replace"))
    finally:
        _leave()


def _leave(*_: object) -> NoReturn:
    os._exit(0)


def _run(words: list[str], received: bytes) -> None:
    launched_at = time.time()
    event, options = _parse(words)
    patience, limit = SECONDS[event]
    signal.setitimer(signal.ITIMER_REAL, limit)
    payload = _read_payload(received, LONGEST_CALL if received else LONGEST_TEXT)

    from signet_mcp.hooks.client import ask

    reply = ask(event, options, payload, launched_at, launched_at + patience)
    sys.stdout.buffer.write(reply.encode(errors="replace"))
    sys.stdout.buffer.flush()


def _parse(words: list[str]) -> tuple[str, dict[str, str]]:
    options, events, rest = {}, [], iter(words)
    for word in rest:
        flag, equals, value = word.partition("=")
        if flag in OPTIONS:
            options[flag[2:]] = value if equals else next(rest, "")
        else:
            events.append(word)
    if len(events) != 1 or events[0] not in SECONDS or not options.get("harness"):
        raise ValueError(USAGE)
    return events[0], options


def _read_payload(received: bytes, longest: int) -> Any:
    """The JSON on stdin, without waiting for stdin to close. None if there is none."""
    data, deadline = bytearray(), time.monotonic() + INPUT_SECONDS
    while len(data) < MOST_INPUT_BYTES and (chunk := received or _read_by(deadline)):
        data += chunk
        received = b""
        if chunk.rstrip().endswith(b"}") and (payload := _decode(data, longest)) is not None:
            return payload
    return None


def _read_by(deadline: float) -> bytes:
    left = deadline - time.monotonic()
    try:
        return os.read(0, 1 << 20) if left > 0 and select.select([0], [], [], left)[0] else b""
    except OSError:
        return b""


def _decode(data: bytearray, longest: int) -> Any:
    try:
        text = data.decode("utf-8-sig", "replace")
        return json.loads(text, object_hook=lambda each: _shorten(each, longest), strict=False)
    except (ValueError, RecursionError):
        return None


def _shorten(fields: dict[str, Any], longest: int) -> dict[str, Any]:
    half = longest // 2
    for name, value in fields.items():
        if isinstance(value, str) and len(value) > longest:
            fields[name] = f"{value[:half]}\n{value[-half:]}"
    return fields
