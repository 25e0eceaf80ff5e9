"""The operations behind `signet agent` and `signet project`."""

from typing import Self

import numpy as np
from pydantic import model_validator

from signet_mcp.core.feature import Feature
from signet_mcp.core.intake import require_plain_project
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import ensure_project, project_label, require_project
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.split import split_project
from signet_mcp.schema import Name, Record, Reply, Request, Sentence
from signet_mcp.text import counted, unbroken
from signet_mcp.workspace import agent_name
from signet_store.scopes import Agent, ReadPolicy


class AgentRecord(Record):
    name: str
    read_policy: ReadPolicy
    group: str | None
    rows: int

    def line(self) -> str:
        group = f", group {self.group}" if self.group else ""
        return f"{self.name}: {self.read_policy}{group}, {counted(self.rows, 'row')}"


class AgentList(Reply):
    agents: list[AgentRecord]

    def text(self) -> str:
        return "\n".join(agent.line() for agent in self.agents)


class SetAgent(Request):
    name: Name
    read_policy: ReadPolicy | None = None
    group: Name | None = None

    @model_validator(mode="after")
    def _group_implies_policy(self) -> Self:
        self.read_policy = self.read_policy or ("group" if self.group else None)
        return self


@operation("agent_list", "read", "operator")
def list_agents(call: Call, request: Request) -> AgentList:
    return AgentList(agents=[_agent_record(call, agent) for agent in call.store.agents.all()])


@operation("agent_set", "write", "admin", "change what an agent may read")
def set_agent(call: Call, request: SetAgent) -> AgentList:
    before = call.store.agents.find(request.name) or Agent(agent_name(request.name))
    agent = Agent(
        before.name, request.read_policy or before.read_policy, request.group or before.policy_group
    )
    if agent.read_policy == "group" and not agent.policy_group:
        raise SignetError("The policy `group` needs a group. Name one with --group.")
    call.store.agents.save(agent)
    return AgentList(agents=[_agent_record(call, agent)])


def _agent_record(call: Call, agent: Agent) -> AgentRecord:
    return AgentRecord(
        name=agent.name,
        read_policy=agent.read_policy,
        group=agent.policy_group,
        rows=_active_rows(call, "agent", agent.name),
    )


class ProjectRecord(Record):
    id: str
    name: str
    label: str | None  # Tells it from others of its name.
    aliases: list[str]
    rows: int
    excluded: bool

    def line(self) -> str:
        rows = counted(self.rows, "row") + (", excluded from capture" if self.excluded else "")
        return unbroken(f"{self.id} {self.name}: {rows} ({', '.join(self.aliases)})")


class ProjectList(Reply):
    projects: list[ProjectRecord]

    def text(self) -> str:
        lines = [project.line() for project in self.projects]
        return "\n".join(lines) or "No projects yet. One appears when something is stored in it."


class MergeProjects(Request):
    source: Sentence
    target: Sentence


@operation("project_list", "read", "readonly")
def list_projects(call: Call, request: Request) -> ProjectList:
    return ProjectList(
        projects=[
            ProjectRecord(
                id=project.id,
                name=project.name,
                label=project_label(call.store, project.id),
                aliases=project.aliases,
                rows=_active_rows(call, "project", *project.ids),
                excluded=project.excluded,
            )
            for project in call.store.projects.all()
        ]
    )


@operation("project_merge", "write", "admin", "merge projects")
def merge_projects(call: Call, request: MergeProjects) -> ProjectList:
    source = require_project(call.store, call.caller.cwd, request.source)
    target = require_project(call.store, call.caller.cwd, request.target)
    if source.id == target.id:
        raise SignetError(f"Both name the project {target.name}, so there is nothing to merge.")
    call.store.projects.merge(source, target)
    return _listing_of(call, target.id)


class ExcludeProject(Request):
    project: Sentence | None = None
    excluded: bool = True


@operation(
    "project_exclude",
    "write",
    lambda request: "operator" if request.excluded else "admin",
    "have an excluded project captured again",
)
def exclude_project(call: Call, request: ExcludeProject) -> ProjectList:
    require_plain_project(call.runtime, request.project)
    project = ensure_project(call.store, call.caller.cwd, request.project)
    # A mistyped name must not look like protection. The refusal undoes the project's creation.
    is_only_a_name = all(alias.startswith("name:") for alias in project.aliases)
    if is_only_a_name and not (project.excluded or _active_rows(call, "project", *project.ids)):
        raise SignetError(f"There is no project {request.project!r}. Give its folder instead.")
    call.store.projects.set_excluded(project, request.excluded)
    return _listing_of(call, project.id)


def _listing_of(call: Call, project_id: str) -> ProjectList:
    projects = list_projects.run(call, Request()).projects
    return ProjectList(projects=[project for project in projects if project.id == project_id])


def _active_rows(call: Call, column: str, *names: str) -> int:
    catalog = call.store.catalog
    return int(np.count_nonzero(catalog.where(column, *names) & catalog.where("state", "active")))


SCOPE = Feature(
    operations=[
        list_agents,
        set_agent,
        list_projects,
        merge_projects,
        split_project,
        exclude_project,
    ]
)
