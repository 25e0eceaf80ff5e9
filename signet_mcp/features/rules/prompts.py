"""What the user has just typed, as the prompt hook saw it. A transcript gets it only later."""

from collections import deque
from typing import NamedTuple

from signet_mcp.features.rules.noticing import looks_like_correction

KEPT = 200
PROMPTS_A_NUDGE = 10


class Typed(NamedTuple):
    agent: str
    harness: str
    session_key: str
    cwd: str
    text: str


class RecentPrompts:
    """In memory only, since these have not been through intake."""

    def __init__(self) -> None:
        self._typed: deque[Typed] = deque(maxlen=KEPT)
        self._since_nudge = PROMPTS_A_NUDGE

    def note(self, typed: Typed) -> bool:
        """Returns whether to ask the agent to save it, which one prompt in ten may be at most."""
        self._typed.append(typed)
        self._since_nudge += 1
        if self._since_nudge < PROMPTS_A_NUDGE or not looks_like_correction(typed.text):
            return False
        self._since_nudge = 0
        return True

    def of_agent(self, agent: str) -> list[Typed]:
        """Newest first."""
        return [each for each in reversed(list(self._typed)) if each.agent == agent]
