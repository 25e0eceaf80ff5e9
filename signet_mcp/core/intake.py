"""The one way in. Every text is normalised, scrubbed, checked and classified here."""

import base64
import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from signet_mcp.core.runtime import Runtime
from signet_mcp.core.tombstones import find_forgotten, text_without_erased, without_erased
from signet_mcp.core.vault_values import vault_values
from signet_mcp.core.withholding import judge
from signet_mcp.errors import SignetError
from signet_mcp.language.passages import split_passages
from signet_mcp.safety.credentials import is_secret_name, scrub
from signet_mcp.schema import normal_tags
from signet_store.records import Entry, Evidence, Kind, Passage
from signet_store.scopes import Agent
from signet_store.store import Store
from signet_store.tombstones import Standing, Tombstone

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Admission:
    entry: Entry
    # The kind of each thing that was taken out of the text.
    removed: list[str]
    # The tombstones whose wording it repeats, out of those that it was checked against.
    forgotten: list[Tombstone]
    checked_against: Standing
    # Why vault values could not be looked for, if they could not.
    vault_problem: str | None = None

    def cautions(self, before: str) -> list[str]:
        """What the writer should know of the scrubbing that came `before` storing or sending."""
        cautions = []
        if self.removed:
            cautions.append(f"Removed before {before}: {', '.join(sorted(set(self.removed)))}.")
        if self.vault_problem:
            cautions.append(f"Not checked for vault values. {self.vault_problem}")
        return cautions


def admit(runtime: Runtime, drafts: Sequence[Evidence]) -> list[Admission]:
    """Make drafts fit to store. It needs no lock, so a large batch can be admitted outside one."""
    cleaner = _Cleaner(runtime)
    return [_admit(runtime, draft, cleaner) for draft in drafts]


def keep(store: Store, admissions: Sequence[Admission]) -> None:
    """Write what was admitted."""
    with store.transaction():
        for name in {admission.entry.evidence.agent for admission in admissions}:
            if store.agents.find(name) is None:
                store.agents.save(Agent(name))
        store.evidence.add([_current_entry(store, admission) for admission in admissions])


def scratch_draft(agent: str, project: str | None, content: str) -> Evidence:
    """A draft for text that is judged as evidence of this scope would be, but never kept."""
    now = datetime.now(UTC)
    return Evidence(
        id="",
        kind="turn",
        content=content,
        origin="other",
        agent=agent,
        project=project,
        recorded_at=now,
        occurred_at=now,
    )


def clean(runtime: Runtime, text: str) -> str:
    """For a text that is stored beside evidence rather than as it, such as a reason."""
    return _Cleaner(runtime)(text)


def clean_note(runtime: Runtime, about: Evidence | None, note: str | None) -> str | None:
    """For the history, which is never purged, and so must not be given erased wording."""
    if not note:
        return None
    note = clean(runtime, note)
    return text_without_erased(runtime.store, about, note) if about else note


def credentials_in(runtime: Runtime, text: str) -> list[str]:
    """The kind of each thing that intake would take out of a text."""
    cleaner = _Cleaner(runtime)
    cleaner(text)
    return cleaner.removed


def require_plain_project(runtime: Runtime, named: str | None) -> None:
    """A name that no project has yet is stored as it is given."""
    if named and credentials_in(runtime, named):
        raise SignetError("`project` holds a credential or a private span. Give a name or folder.")


def new_id(kind: Kind, key: str | None = None) -> str:
    """70 bits: random, or drawn from `key` so that the same thing always gets the same id."""
    seed = os.urandom(10) if key is None else hashlib.sha256(key.encode(errors="replace")).digest()
    return f"{kind[0]}_{base64.b32encode(seed[:10]).decode().lower()[:14]}"


def content_hash(text: str) -> int:
    """Equal for texts that differ only in case, spacing, Unicode form or a closing full stop."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".,!?;:。 ")
    return int.from_bytes(hashlib.sha256((plain or text).encode()).digest()[:8], signed=True)


def _current_entry(store: Store, admission: Admission) -> Entry:
    """Something may have been forgotten since the text was admitted."""
    entry = admission.entry
    if admission.checked_against is not store.tombstones.standing:
        current, _ = _classify(store, entry.evidence)
        entry.evidence, entry.passages = current.evidence, current.passages
    return entry


class _Cleaner:
    def __init__(self, runtime: Runtime) -> None:
        self.removed: list[str] = []
        self.vault = vault_values(runtime)
        self._clean_labels: set[str] = set()  # A batch of turns repeats the same few.

    def __call__(self, text: str) -> str:
        text = _UNSTORABLE.sub("\ufffd", text.replace("\r\n", "\n"))
        scrubbed = scrub(unicodedata.normalize("NFC", text), self.vault.values)
        self.removed += scrubbed.removed
        return scrubbed.text.strip()

    def each(self, texts: Sequence[str]) -> list[str]:
        return [cleaned for text in texts if (cleaned := self(text))]

    def optional(self, text: str | None) -> str | None:
        if not text or text in self._clean_labels:
            return text or None
        if (cleaned := self(text)) == text:
            self._clean_labels.add(text)
        return cleaned or None

    def facts(self, payload: str | None) -> str | None:
        if payload is None:
            return None
        facts = [{name: self(text) for name, text in fact.items()} for fact in json.loads(payload)]
        for fact in facts:
            if is_secret_name(fact["claim"]):
                name = re.sub(r"\W", "_", fact["claim"])
                assignment = f"{name}={json.dumps(fact['value'])}"
                if (cleaned := self(assignment)) != assignment:
                    fact["value"] = cleaned.partition("=")[2].strip('"')
        return json.dumps(facts, ensure_ascii=False)


def _admit(runtime: Runtime, draft: Evidence, cleaner: _Cleaner) -> Admission:
    cleaner.removed = []
    evidence = replace(
        draft,
        content=cleaner(draft.content),
        hints=cleaner.each(draft.hints),
        tags=normal_tags(cleaner.each(draft.tags)),
        type=(cleaner.optional(draft.type) or "").lower() or None,
        harness=cleaner.optional(draft.harness),
        role=cleaner.optional(draft.role),
        speaker=cleaner.optional(draft.speaker),
        session_key=cleaner.optional(draft.session_key),
        locator=cleaner.optional(draft.locator),
        structured=cleaner.facts(draft.structured),
    )
    standing = runtime.store.tombstones.standing
    entry, forgotten = _classify(runtime.store, evidence)
    return Admission(entry, cleaner.removed, forgotten, standing, cleaner.vault.problem)


def _classify(store: Store, evidence: Evidence) -> tuple[Entry, list[Tombstone]]:
    found = find_forgotten(store, evidence)
    forgotten = list(dict.fromkeys(each.tombstone for each in found))
    if any(tombstone.erased for tombstone in forgotten):
        evidence = without_erased(store, evidence)
        found = find_forgotten(store, evidence)
    evidence.content_hash = content_hash(evidence.content)
    return Entry(evidence, judge(evidence, _cut(evidence), found)), forgotten


def _cut(evidence: Evidence) -> list[Passage]:
    spans = split_passages(evidence.content) or [(0, 0)]
    passages = [Passage(start=start, stop=stop) for start, stop in spans]
    start = len(evidence.content) + 1
    for hint in evidence.hints:
        passages.append(Passage(start=start, stop=start + len(hint), hint=True))
        start += len(hint) + 1
    return passages
