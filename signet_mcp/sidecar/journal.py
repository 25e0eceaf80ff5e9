"""What the sidecar has done, and the text that it has had to set aside."""

import hashlib
import time
from collections import deque
from pathlib import Path

from signet_mcp.leader.log import log
from signet_mcp.runtime import Runtime
from signet_store.files import publish

KEPT_EVENTS = 200


class Journal:
    def __init__(self, runtime: Runtime) -> None:
        self._troubles = runtime.troubles
        self.events: deque[tuple[float, str]] = deque(maxlen=KEPT_EVENTS)

    def note(self, event: str) -> None:
        log.info("%s", event)
        self.events.append((time.time(), event))

    def trouble(self, code: str, problems: list[str]) -> None:
        """Show `problems` in `status` until a later call has none."""
        advice = " ".join(problems)
        if not advice:
            self._troubles.pop(code, None)
        elif self._troubles.get(code) != advice:
            self._troubles[code] = advice
            self.note(advice)


def keep_copy(folder: Path, name: str, content: bytes) -> Path:
    """Named for its content, so that doing it again after a crash makes no second copy."""
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{name}-{hashlib.sha256(content).hexdigest()[:8]}.md"
    publish(path, content)
    return path
