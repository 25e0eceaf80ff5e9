"""Who a message is from and for.

A mailbox is an agent, a harness and a project. A server and a hook both know those three, neither
needs to know the session, and they are the same after a restart.
"""

from dataclasses import dataclass

from signet_mcp.operation import Caller
from signet_mcp.runtime import Runtime
from signet_mcp.scope.projects import ensure_project
from signet_mcp.workspace import DEFAULT_AGENT
from signet_store.messages import Delivery, MessageTable
from signet_store.store import Store

# Stands for the command line, and for any server that was launched without `--harness`.
UNNAMED_HARNESS = "other"


@dataclass(frozen=True)
class Mailbox:
    """With no harness and no project, it is whichever of the agent's mailboxes reads first."""

    agent: str
    harness: str | None = None
    project: str | None = None

    def address(self, store: Store) -> str:
        if self.harness is None:
            return self.agent
        prefix = "" if self.agent == DEFAULT_AGENT else f"{self.agent}/"
        return f"{prefix}{self.harness}@{_label(store, self.project or '')}"

    def covers(self, other: "Mailbox") -> bool:
        return self in (other, Mailbox(other.agent))


def message_table(runtime: Runtime) -> MessageTable:
    return MessageTable(runtime.store.database)


def harness_of(caller: Caller) -> str:
    return caller.harness or UNNAMED_HARNESS


def mailbox_of(store: Store, caller: Caller) -> Mailbox:
    return Mailbox(caller.agent, harness_of(caller), ensure_project(store, caller.cwd).id)


def sender_of(store: Store, sent: Delivery) -> Mailbox:
    return Mailbox(sent.from_agent, sent.from_harness, store.projects.survivor(sent.from_project))


def recipient_of(store: Store, sent: Delivery) -> Mailbox:
    return Mailbox(sent.to_agent, sent.to_harness, store.projects.survivor(sent.to_project))


def _label(store: Store, project_id: str) -> str:
    """A project's name, or its id where the name would not lead back to it."""
    project = store.projects.find(project_id)
    if project is None or project.name.startswith((".", "~")):
        return project_id
    names = [each.name.casefold() for each in store.projects.all()]
    return project.name if names.count(project.name.casefold()) == 1 else project_id
