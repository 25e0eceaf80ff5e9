"""What a hygiene pass has yet to look at. Each finding and flag is offered to a dreamer once."""

from typing import NamedTuple

from signet_mcp.dreaming.desk import ScopedView
from signet_mcp.knowledge.attention import Finding, Flag, find_untidiness, flag_record
from signet_mcp.knowledge.entries import Scope
from signet_mcp.knowledge.hygiene import open_flags
from signet_mcp.knowledge.keeper import graph_of
from signet_mcp.knowledge.names import digest
from signet_mcp.runtime import Runtime

MOST_AT_ONCE = 10


class Untidy(NamedTuple):
    findings: dict[str, Finding]  # By digest, as are the flags.
    flags: dict[str, Flag]


def scopes_of(runtime: Runtime) -> list[Scope]:
    """Global and shared scopes first, because the narrower ones see their findings too."""
    with runtime.store.lock:
        scopes = {claim.slot.scope for claim in graph_of(runtime).index.active}
    return sorted(scopes, key=lambda scope: (scope.private, scope.project or "", scope.agent))


def unreviewed(view: ScopedView, reviewed: set[str]) -> Untidy:
    findings = {_digest(view, finding): finding for finding in find_untidiness(view)}
    flags = {entry.id: (entry, flag) for entry, flag in open_flags(view)}
    new = [key for key in (*findings, *flags) if key not in reviewed][:MOST_AT_ONCE]
    return Untidy(
        {key: findings[key] for key in new if key in findings},
        {key: flag_record(view, *flags[key]) for key in new if key in flags},
    )


def _digest(view: ScopedView, finding: Finding) -> str:
    """The same names in another project are another finding."""
    entities = [each for name in finding.entities for each in view.entities_named(name)]
    scopes = {str(claim.slot.scope) for claim in view.touching(entities)}
    return digest(*sorted(scopes), *finding.entities, *finding.claims)
