"""The entries of the knowledge log, and the names and ids that they use.

An entry holds only words and global ids, so it can travel between stores.
"""

import base64
import hashlib
import json
import os
import re
import unicodedata
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from signet_mcp.features.knowledge.operations import ContentVerb, HygieneVerb
from signet_store.knowledge_log import LogRow

# An entry, and the claim, proposal or flag that it opens, share everything after the prefix.
ENTRY, PROPOSAL, FLAG, ENTITY = "k_", "q_", "a_", "e_"

_SEPARATORS = re.compile(r"[\s_-]+")


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`Billing API`, `billing-api` and `billing_api` are one name."""
    return _SEPARATORS.sub(" ", unicodedata.normalize("NFKC", name).casefold()).strip() or name


def plain_value(value: str) -> str:
    """Separators stay, because `-1` is not `1` and the prefix `_` is not the prefix `-`."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".。") or value


def digest(*parts: str) -> str:
    return _short(hashlib.sha256("\0".join(parts).encode()).digest())


@lru_cache(maxsize=4096)
def entity_id(name: str) -> str:
    return ENTITY + digest(plain_name(name))


def new_entry_id() -> str:
    return ENTRY + _short(os.urandom(10))


def as_id(prefix: str, other_id: str) -> str:
    return prefix + other_id[len(prefix) :]


def _short(data: bytes) -> str:
    return base64.b32encode(data[:10]).decode().lower()[:14]


Trust = Literal["unverified", "reported", "stated", "confirmed"]
Kind = Literal["claim", "link", "assertion", "entity"]
# Why an operation waits for a person.
Hold = Literal["unsupported", "protected", "review_required", "low_confidence"]
# `recover` takes back a `forget`. `lift` allows again a value that went with its evidence.
Verdict = Literal["approve", "reject", "forget", "recover", "lift"]

KINDS: dict[str, Kind] = {
    "create_entity": "entity",
    "add_claim_value": "claim",
    "set_claim_value": "claim",
    "supersede_claim_value": "claim",
    "create_link": "link",
    "update_link": "link",
    "add_assertion": "assertion",
}
# The aspect of a claim that is a rule, and the name under which Signet itself learns them.
RULE, RULE_LEARNER = "rule", "rule-learner"
REPLACING = ("set_claim_value", "supersede_claim_value", "update_link")


class Scope(NamedTuple):
    agent: str
    project: str | None
    private: bool


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Address(_Part):
    """Where a value stands in the graph, as digests. It outlives the words, salted."""

    entity: str
    key: str  # Of a link, the entity that it points to.
    value: str
    replaces: str | None = None


class Words(_Part):
    """A link's or an entity's type is its `value`. An assertion's holder and stance are its
    `group` and `claim`."""

    entity: str
    aspect: str = ""
    group: str = ""
    claim: str = ""
    value: str
    to: str = ""
    aliases: tuple[str, ...] = ()
    # Of a rule: the commands and paths that it bears on, and those that the user corrected.
    triggers: tuple[str, ...] = ()
    corrected: tuple[str, ...] = ()

    @property
    def is_rule(self) -> bool:
        return self.aspect == RULE

    def texts(self) -> list[str]:
        named = (self.entity, self.aspect, self.group, self.claim, self.value, self.to)
        return [text for text in (*named, *self.aliases, *self.triggers, *self.corrected) if text]

    def is_under(self, aspect: str | None, group: str | None, claim: str | None = None) -> bool:
        """None stands for any."""
        pairs = ((aspect, self.aspect), (group, self.group), (claim, self.claim))
        return all(asked is None or plain_name(asked) == plain_name(own) for asked, own in pairs)

    def address(self, kind: Kind, old_value: str | None = None) -> Address:
        path = digest(kind, *map(plain_name, (self.aspect, self.group, self.claim)))
        plain = plain_value if kind in ("claim", "assertion") else plain_name
        return Address(
            entity=entity_id(self.entity),
            key=entity_id(self.to) if kind == "link" else path,
            value=digest(path, plain(self.value)),
            replaces=digest(path, plain(old_value)) if old_value else None,
        )

    def sentence(self, kind: Kind) -> str:
        if kind == "link":
            return f"{self.entity} {self.value} {self.to}"
        if kind == "assertion":
            return f"{self.group} {self.claim}, of {self.entity}: {self.value}"
        path = filter(None, (self.entity, self.aspect, self.group, self.claim))
        return f"{' / '.join(path)}: {self.value}"


class Quote(_Part):
    evidence: str
    text: str = ""


class Standing(_Part):
    """What a statement takes from its evidence. The copy in the log serves once that is gone."""

    scope: Scope
    trust: Trust
    said_at: float
    recorded_at: float


class Said(_Part):
    """A content operation. It holds for as long as every one of its quotes does."""

    operation: ContentVerb
    by: str
    address: Address
    standing: Standing
    quotes: Annotated[tuple[Quote, ...], Field(min_length=1)]
    words: Words | None = None
    valid_from: AwareDatetime | None = None
    valid_until: AwareDatetime | None = None
    held: Hold | None = None
    reason: str | None = None
    # False once its document has merely been edited or removed, which forbids nothing.
    tombstone: bool = True

    @property
    def kind(self) -> Kind:
        return KINDS[self.operation]

    def redacted(self) -> Self:
        quotes = tuple(Quote(evidence=quote.evidence) for quote in self.quotes)
        return self.model_copy(update={"words": None, "reason": None, "quotes": quotes})


class Hygiene(_Part):
    """A hygiene operation, on the entries that stood when it was accepted."""

    operation: HygieneVerb
    by: str
    targets: tuple[str, ...] = ()
    flag: str | None = None  # The one that it spends.
    # Of a merge: the survivor, then the others, and the scopes in which they become one.
    entities: tuple[str, ...] = ()
    scopes: tuple[Scope, ...] = ()
    held: Hold | None = None
    reason: str | None = None

    def redacted(self) -> Self:
        return self.model_copy(update={"reason": None})


class ClaimDecision(_Part):
    """A person's word on other entries."""

    operation: Verdict
    targets: tuple[str, ...]
    reason: str | None = None

    def redacted(self) -> Self:
        return self.model_copy(update={"reason": None})


Body = Said | Hygiene | ClaimDecision


class LogEntry(_Part):
    id: str = Field(pattern=r"^k_[a-z2-7]{14}$")
    time: AwareDatetime
    agent: str
    body: Body = Field(discriminator="operation")

    @property
    def order(self) -> tuple[float, str]:
        return self.time.timestamp(), self.id

    def with_body(self, body: Body) -> Self:
        return self.model_copy(update={"body": body})

    def row(self) -> LogRow:
        body = self.body.model_dump_json(exclude_defaults=True)
        return LogRow(self.id, self.time, self.agent, body)

    @classmethod
    def from_row(cls, row: LogRow) -> Self:
        return cls(id=row.id, time=row.logged_at, agent=row.agent, body=json.loads(row.body))
