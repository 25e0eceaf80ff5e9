"""Who dreams: the rules always, then the model that the user chose, if any."""

from typing import NamedTuple

from signet_mcp.dreaming.backlog import Backlog, Diet
from signet_mcp.dreaming.dreamer import Dreamer
from signet_mcp.runtime import Runtime
from signet_store.store import Store

RULES = "rules"
RULES_DIET = Diet(window_characters=40_000, history=True)


class Member(NamedTuple):
    name: str
    diet: Diet

    @property
    def is_model(self) -> bool:
        return self.name != RULES

    def backlog(self, store: Store) -> Backlog:
        return Backlog(store, self.name, self.diet)

    def dreamer(self, runtime: Runtime) -> Dreamer:
        """Imported here, so that a leader starts without compiling patterns or loading HTTP."""
        if self.is_model:
            from signet_mcp.dreaming.models.dreamer import ModelDreamer

            return ModelDreamer(runtime, self.name)
        from signet_mcp.dreaming.rules.dreamer import RulesDreamer

        return RulesDreamer()


def roster(runtime: Runtime, *, history: bool = False) -> list[Member]:
    settings, members = runtime.settings.dreaming, [Member(RULES, RULES_DIET)]
    if settings.provider != RULES:
        diet = Diet(settings.window_characters, history or settings.history, settings.other_text)
        members.append(Member(settings.provider, diet))
    return members
