"""When a member's Signet talks to the team's, and how it says that it cannot."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from signet_mcp.core.log import explain
from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import SignetError
from signet_mcp.features.team.replica import Replica
from signet_mcp.features.team.rules import EndedRules
from signet_mcp.secrets.presence import TEAM_TOKEN
from signet_mcp.settings import TeamSettings
from signet_mcp.templates import render
from signet_mcp.transport.frames import Frame

if TYPE_CHECKING:
    from signet_mcp.features.team.server_client import TeamServer

JOB = "team"
UNREACHABLE = "team_unreachable"
# How the names of the operations begin that read or change what a team shares.
WITH_TEAM = ("memory_", "rules_", "prompt_", "context", "explain_search", "status")


class TeamLink:
    """Exchanges run on the job's thread, so that no caller waits longer than it chooses to."""

    def __init__(self, runtime: Runtime, ended_rules: EndedRules) -> None:
        self._runtime = runtime
        self._ended_rules = ended_rules
        self.replica = Replica(runtime)
        self._server: tuple[object, TeamServer] | None = None
        self._turn = threading.Condition()
        self._asked = self._answered = 0
        self._is_slow = False

    @property
    def trouble(self) -> str | None:
        return self._runtime.troubles.get(UNREACHABLE)

    @contextmanager
    def following(self) -> Iterator[None]:
        """For changes that no caller waits on, such as an import's or a dreamer's."""

        def changed(numbers: Sequence[int]) -> None:
            kinds = {self._runtime.store.catalog.label("kind", number) for number in numbers}
            if self._server and "memory" in kinds:
                self._runtime.wake(JOB)

        self._runtime.store.evidence.on_changed.append(changed)
        yield

    def step(self) -> bool:
        settings, asked = self._runtime.settings.team, self._asked
        if settings.url is None:
            self._runtime.troubles.pop(UNREACHABLE, None)
            self._close()
            if self.replica.progress.epoch:  # The setting was removed by hand, or a restore came.
                self.replica.leave()
        else:
            try:
                server = self._connected(settings, settings.url)
                self.replica.pull(server, settings)
                self._ended_rules.mark()
                self.replica.push(server, settings)
                self._runtime.troubles.pop(UNREACHABLE, None)
                self._is_slow = False
            except Exception as error:
                self._runtime.troubles[UNREACHABLE] = explain(error)
        with self._turn:
            self._answered = asked
            self._turn.notify_all()
        return False

    def catch_up(self, seconds: float | None = None, *, insist: bool = False) -> bool:
        """Have an exchange begin and end. Do not hold the store's lock."""
        settings = self._runtime.settings
        if settings.team.url is None or settings.frozen:
            return True
        with self._turn:
            self._asked = mine = self._asked + 1
            self._runtime.wake(JOB)
            # A server that hangs is waited for once, and not by every call.
            if self._is_slow and not insist:
                seconds = 0
            elif seconds is None:
                seconds = settings.team.wait_seconds
            if not (is_done := self._turn.wait_for(lambda: self._answered >= mine, seconds)):
                self._is_slow = True
                late = f"{settings.team.url} is slow to answer. Signet goes on trying."
                self._runtime.troubles.setdefault(UNREACHABLE, late)
        return is_done

    def around(self, operation: str, run: Callable[[], Frame], *, reads: bool) -> Frame:
        """A read sees what the team has saved, and a write is the team's before it is answered."""
        store, refused = self._runtime.store, self.replica.progress.refused
        if not (operation.startswith(WITH_TEAM) and self._runtime.settings.team.url):
            return run()
        if reads:
            self.catch_up()
        before = len(store.catalog.rows), store.revisions.position, self._ended_rules.changes
        reply = run()
        after = len(store.catalog.rows), store.revisions.position, self._ended_rules.changes
        if has_written := before != after:
            self.catch_up()
        if operation == "status":
            return reply
        progress = self.replica.progress
        notes = [
            f"{each} is kept here, but the team's server refused it: {why}"
            for each, why in progress.refused.items()
            if each not in refused
        ]
        if has_written and "warnings" in reply["result"] and progress.is_read_only:
            notes.append(
                "This stays on this machine: the token for the team's server is read-only."
            )
        return _noted(reply, notes, is_behind=self.trouble is not None)

    def _connected(self, settings: TeamSettings, url: str) -> "TeamServer":
        # These load an HTTP client and libsodium.
        from signet_mcp.features.team.server_client import TeamServer, token_for
        from signet_mcp.secrets.vault import Vault

        vault = Vault(
            self._runtime.workspace.secrets, self._runtime.settings.secrets, attended=False
        )
        basis = url, settings.ca_file, vault.entries().get(TEAM_TOKEN)
        if self._server is None or self._server[0] != basis:
            self._close()
            if (token := token_for(vault, url)) is None:
                raise SignetError(
                    f"The vault has no token for {url}. Run `signet connect --url {url}`."
                )
            self._server = basis, TeamServer(url, token, settings.ca_file)
        return self._server[1]

    def _close(self) -> None:
        if self._server:
            self._server[1].close()
            self._server = None


def _noted(reply: Frame, notes: list[str], *, is_behind: bool) -> Frame:
    """In the structure too, since some harnesses show a model only that."""
    notes = notes + [render("context/team_away")] * is_behind
    if not notes:
        return reply
    result = dict(reply["result"])
    if is_behind and "degraded" in result:
        result["degraded"] = [*result["degraded"], UNREACHABLE]
    if field := "warnings" if "warnings" in result else "notes" if "hits" in result else None:
        result[field] = [*result.get(field, ()), *notes]
    return {"result": result, "text": "\n".join([reply["text"], *notes])}
