"""The start of a hook on a tool call, which nearly always ends here, with nothing imported."""

import os
import select
import time

from signet_mcp.prefilter import may_matter

# A harness that has not sent its payload by now is holding stdin open for nothing.
INPUT_SECONDS = 0.5
# Looking through more would cost more than asking the leader does.
MOST_LOOKED_AT = 1024 * 1024


def exit_if_usual(event: str, words: list[str]) -> bytes:
    """Otherwise, returns what it has read of the payload."""
    received = b""
    try:
        received = _read_ready()
        is_whole = len(received) < MOST_LOOKED_AT and received.rstrip().endswith(b"}")
        if is_whole and not may_matter(_workspace(words), event, received):
            os._exit(0)
    except OSError:
        pass
    return received


def _workspace(words: list[str]) -> str:
    """As `Workspace.locate` has it, which would take longer to import than all of this."""
    flat = [part for word in words for part in word.split("=", word.startswith("--"))]
    named = flat[flat.index("--workspace") + 1 :][:1] if "--workspace" in flat else []
    place = "".join(named) or os.environ.get("SIGNET_WORKSPACE") or os.environ.get("SIGNET_PATH")
    return os.path.expanduser(place or "~/.agents")  # noqa: PTH111


def _read_ready() -> bytes:
    """To the end of stdin, or of what looks like a whole payload if stdin is left open."""
    data, deadline = bytearray(), time.monotonic() + INPUT_SECONDS
    while len(data) < MOST_LOOKED_AT and (left := deadline - time.monotonic()) > 0:
        patience = 0.005 if data[-8:].rstrip().endswith(b"}") else left
        if not (select.select([0], [], [], patience)[0] and (chunk := os.read(0, 1 << 20))):
            break
        data += chunk
    return bytes(data)
