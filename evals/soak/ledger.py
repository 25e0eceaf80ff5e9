"""The model: what the store must hold, going only by what its clients were told."""

import random
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

# `unsure`: its last change got no answer, so the store may hold it once or not at all.
State = Literal["kept", "unsure", "replaced", "forgotten", "erased"]
Kind = Literal["memory", "turn", "document"]
COPIES = {"kept": (1,), "unsure": (0, 1), "replaced": (0,), "forgotten": (0,), "erased": (0,)}


@dataclass
class Fact:
    word: str  # Found in no other fact.
    kind: Kind
    state: State = "unsure"
    id: str = ""
    has_claim: bool = False
    is_rule: bool = False
    is_call: bool = False  # What a rule corrected, with which it shares its word.

    @property
    def text(self) -> str:
        if self.is_call:
            return f"Bash: {self.word}"
        if self.is_rule:
            return f"Never run `{self.word}` in this repo"
        return f"The valve named {self.word} opens at dawn"


@dataclass
class Ledger:
    facts: list[Fact] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)
    # One entry for each event, since threads can append to a list without a lock.
    work: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    is_closed: bool = False  # Clients then only read, so that the store stops growing.

    def invent(self, chance: random.Random, kind: Kind) -> Fact:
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
