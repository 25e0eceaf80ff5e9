"""The model: what the store must hold, going only by what its clients were told."""

import random
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

# `unsure`: its last change got no answer, so the store may hold it once or not at all.
State = Literal["kept", "unsure", "replaced", "forgotten", "erased"]
COPIES = {"kept": (1,), "unsure": (0, 1), "replaced": (0,), "forgotten": (0,), "erased": (0,)}


@dataclass
class Fact:
    word: str  # Found in no other fact.
    kind: Literal["memory", "turn"]
    state: State = "unsure"
    id: str = ""
    has_claim: bool = False

    @property
    def text(self) -> str:
        return f"The valve named {self.word} opens at dawn"


@dataclass
class Ledger:
    facts: list[Fact] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)
    # One entry for each event, since threads can append to a list without a lock.
    work: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def invent(self, chance: random.Random, kind: Literal["memory", "turn"]) -> Fact:
        word = "".join(chance.choice("bdfgkmptvz") + chance.choice("aiou") for _ in range(7))
        self.facts.append(fact := Fact(word, kind))
        return fact

    def require(self, holds: object, violation: str) -> None:
        if not holds:
            self.violations.append(violation)

    def compare(self, where: str, kind: str, texts: list[str]) -> None:
        found = Counter(texts)
        for fact in self.facts:
            if fact.kind == kind:
                copies = found.pop(fact.text, 0)
                self.require(copies in COPIES[fact.state], f"{where} has {copies} of {fact}")
        self.require(not found, f"{where} has what nobody wrote: {list(found)[:3]}")
