"""The daily cap. A request is paid for before it is sent, so a kill cannot hide its cost."""

from collections.abc import Callable
from datetime import UTC, date, datetime

from signet_mcp.dreaming.dreamer import BudgetSpent
from signet_mcp.runtime import Runtime
from signet_store.dreams import Dreams


class Budget:
    def __init__(self, runtime: Runtime, on_spend: Callable[[int], None]) -> None:
        self._runtime, self._on_spend = runtime, on_spend
        self._day, self._reserved = _today(), 0

    def reserve(self, tokens: int) -> None:
        spent, cap = spent_today(self._runtime), self._runtime.settings.dreaming.daily_tokens
        if spent + tokens > cap:
            raise BudgetSpent(
                f"Dreaming has spent {spent:,} of today's {cap:,} tokens, and its next request "
                f"may take {tokens:,}. It goes on tomorrow (UTC), or raise dreaming.daily_tokens."
            )
        self._day, self._reserved = _today(), 0
        self.settle(tokens)

    def settle(self, tokens: int) -> None:
        with self._runtime.store.transaction():
            Dreams(self._runtime.store.database).spend(self._day, tokens - self._reserved)
            self._on_spend(tokens - self._reserved)
        self._reserved = tokens


def spent_today(runtime: Runtime) -> int:
    return Dreams(runtime.store.database).spent(_today())


def _today() -> date:
    return datetime.now(UTC).date()
