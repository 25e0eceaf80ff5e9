"""The log's records. A reader ignores fields that it does not know, so fields can be added."""

import json
import re
from dataclasses import fields
from datetime import datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from signet_mcp import schema as args
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.save import Fact
from signet_mcp.workspace import agent_name
from signet_store.actions import StoredAction
from signet_store.records import Evidence, Kind, Origin
from signet_store.scopes import ReadPolicy

CONVERSATION_ID = r"^[0-9a-f]{20}$"
EVIDENCE_ID = r"^[a-z]_[a-z0-9]{8,32}$"
Id = Annotated[str, Field(pattern=EVIDENCE_ID)]
AgentName = Annotated[args.Name, AfterValidator(agent_name)]
Short = Annotated[str, Field(max_length=4096)]
Time = Annotated[datetime, BeforeValidator(args.parse_moment)]
Tags = Annotated[list[Annotated[str, Field(max_length=256)]], Field(max_length=200)]
Feedback = Annotated[float, Field(ge=-1, le=1, allow_inf_nan=False)]


class LogRecord(BaseModel):
    model_config = ConfigDict(defer_build=True)

    def portable(self) -> dict[str, Any]:
        name = next(name for name, model in MODELS.items() if model is type(self))
        return {"record": name, **self.model_dump(mode="json", exclude_defaults=True)}


class AgentRecord(LogRecord):
    name: AgentName
    read_policy: ReadPolicy
    policy_group: args.Name | None = None
    member: bool = False


class ProjectRecord(LogRecord):
    id: Id
    name: Short
    aliases: list[Short]
    merged_ids: list[Id] = []


class TombstoneRecord(LogRecord):
    evidence: Id
    salt: args.Name
    words: int = Field(ge=0, lt=2**31)
    digest: args.Name
    probe: int = Field(ge=0, lt=2**63)
    agent: AgentName
    project: Id | None = None
    changed_at: Time
    lifted: bool = False
    erased: bool = False
    confined: bool = False


class ConversationRecord(LogRecord):
    id: Annotated[str, Field(pattern=CONVERSATION_ID)]
    forgotten: bool = False
    changed_at: Time


def _within_bounds(action: StoredAction) -> StoredAction:
    """Its texts go through intake. The rest is stored as it comes, so it is checked here."""
    if not all(re.fullmatch(EVIDENCE_ID, id) for id in (action.failure, action.feedback) if id):
        raise ValueError("`failure` and `feedback` must be evidence ids")
    if not re.fullmatch("[0-9a-f]{0,64}", action.commit_hash or ""):
        raise ValueError("`commit_hash` must be a git hash")
    if abs(action.exit_code or 0) >= 2**31:
        raise ValueError("`exit_code` is out of range")
    return action


Action = Annotated[StoredAction, AfterValidator(_within_bounds)]


class EvidenceRecord(LogRecord):
    id: Id
    kind: Kind
    content: str
    origin: Origin
    agent: AgentName
    recorded_at: Time
    occurred_at: Time
    valid_from: Time | None = None
    valid_until: Time | None = None
    private: bool = False
    project: Id | None = None
    harness: Short | None = None
    session: Short | None = None
    session_key: Short | None = None
    role: Short | None = None
    speaker: Short | None = None
    locator: Short | None = None
    imported: bool = False
    type: Short | None = None
    hints: list[Short] = Field([], max_length=50)
    structured: list[Fact] = Field([], max_length=args.MAX_BATCH)
    supersedes: Id | None = None
    tags: Tags = []
    importance: args.Importance
    pinned: bool = False
    feedback: Feedback = 0.0
    superseded_by: Id | None = None
    forgotten_at: Time | None = None
    action: Action | None = None

    @field_validator("content")
    @classmethod
    def _within_limit(cls, content: str, seen: ValidationInfo) -> str:
        """Only a memory has one: a turn or a document is kept as long as it came."""
        is_memory = seen.data.get("kind") == "memory"
        return args.require_memory_size(content) if is_memory and content.strip() else content

    @classmethod
    def of(cls, evidence: Evidence, action: StoredAction | None = None) -> "EvidenceRecord":
        values = {name: getattr(evidence, name) for name in cls.model_fields if name != "action"}
        facts = [Fact.model_construct(**fact) for fact in json.loads(evidence.structured or "[]")]
        values["structured"] = facts
        return cls.model_construct(**values, action=action)

    def draft(self) -> Evidence:
        values = {f.name: getattr(self, f.name) for f in fields(Evidence) if hasattr(self, f.name)}
        facts = [fact.model_dump() for fact in self.structured]
        values["structured"] = json.dumps(facts) if facts else None
        draft = Evidence(**values)
        draft.state = draft.settled_state()
        return draft


class Verdict(BaseModel):
    approved: bool
    reasons: list[args.Name]


class Changeable(BaseModel):
    """The fields that a change can set. Only those that are given count."""

    tags: Tags = []
    importance: args.Importance = 0
    pinned: bool = False
    feedback: Feedback = 0
    superseded_by: Id | None = None
    forgotten_at: Time | None = None
    review: Verdict | None = None
    action: Action | None = None


class ChangeRecord(LogRecord):
    evidence: Id
    time: Time
    set: Changeable

    def portable(self) -> dict[str, Any]:
        return {"record": "change", **self.model_dump(mode="json", exclude_unset=True)}


class EventRecord(LogRecord):
    evidence: Id
    happened_at: Time
    event: args.Name
    actor: args.Name
    reason: Short | None = None
    detail: Annotated[str, Field(max_length=65536)] | None = None


class OperationRecord(LogRecord):
    entry: dict[str, Any]


MODELS: dict[str, type[LogRecord]] = {
    "agent": AgentRecord,
    "project": ProjectRecord,
    "tombstone": TombstoneRecord,
    "conversation": ConversationRecord,
    "evidence": EvidenceRecord,
    "change": ChangeRecord,
    "event": EventRecord,
    "operation": OperationRecord,
}


def parse_record(portable: dict[str, Any]) -> LogRecord:
    model = MODELS.get(str(portable.get("record")))
    if model is None:
        raise SignetError(f"Its `record` is not one of {', '.join(MODELS)}.")
    try:
        return model.model_validate(portable)
    except ValidationError as error:
        fault = error.errors()[0]
        place, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        raise SignetError(f"`{place[:80]}`: {cause}.") from error
