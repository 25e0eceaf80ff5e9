"""Another store's agents and projects."""

from signet_mcp.memory.intake import clean
from signet_mcp.runtime import Runtime
from signet_mcp.transfer.log.records import AgentRecord, ProjectRecord
from signet_store.agents import Agent
from signet_store.projects import Project
from signet_store.store import Store


def accept_agent(store: Store, record: AgentRecord) -> None:
    """No file may widen what an agent that is in use here can read."""
    is_unused = not store.catalog.where("agent", record.name).any()
    known = store.agents.find(record.name)
    if known is None or (is_unused and known.read_policy == "shared"):
        store.agents.save(Agent(**dict(record)))


def accept_project(runtime: Runtime, record: ProjectRecord) -> None:
    """Projects only ever join, so every machine ends with the same groups."""
    projects, name = runtime.store.projects, clean(runtime, record.name)
    aliases = [clean(runtime, alias) for alias in record.aliases]
    namesakes = [found for alias in aliases if (found := projects.with_alias(alias))]
    ids = [found.id for found in namesakes if _is_same(found, aliases)]
    ids += [record.id, *record.merged_ids]
    for project_id in ids:
        if projects.find(project_id) is None:
            projects.save(project_id, name, [])
        target, source = projects.find(ids[0]), projects.find(project_id)
        if target and source and target.id != source.id:
            projects.merge(source, target)
    if new := [alias for alias in aliases if projects.with_alias(alias) is None]:
        projects.save(ids[0], name, new)


def _is_same(project: Project, aliases: list[str]) -> bool:
    """One path on two machines may hold two repositories; their remotes tell them apart."""
    ours, theirs = (
        {alias for alias in each if alias.startswith("remote:")}
        for each in (project.aliases, aliases)
    )
    return bool(ours & theirs) or not (ours and theirs)
