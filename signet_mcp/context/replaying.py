"""Showing again what sessions were given, from the store as it is now."""

from dataclasses import replace

from signet_mcp import arguments as args
from signet_mcp.context.composing import Context
from signet_mcp.context.epochs import Epochs, Recipe
from signet_mcp.context.section import Item, Ref, Section
from signet_mcp.context.sections import BY_NAME
from signet_mcp.operation import Call, Record, Reply, Request, operation
from signet_mcp.scope.projects import project_name
from signet_mcp.templates import render
from signet_mcp.text import unbroken
from signet_store.injections import Injection


class InjectionsRequest(Request):
    session_key: args.Name | None = None
    limit: args.Limit = 10
    offset: args.Offset = 0


class Given(Record):
    time: args.Timestamp
    agent: str
    harness: str
    session_key: str
    project: str | None
    epoch: int
    event: str
    size: int
    ids: list[str]
    left_out: dict[str, int]
    # False once something in it has been forgotten or has changed; a note stands in its place.
    exact: bool
    content: str

    def line(self) -> str:
        when, whom = args.format_moment(self.time), f"{self.harness} session {self.session_key}"
        return f"{when} {self.event}, {unbroken(whom)}, {self.size:,} bytes\n{self.content}"


class GivenList(Reply):
    injections: list[Given]

    def text(self) -> str:
        return "\n\n".join(map(Given.line, self.injections)) or "No hook has injected anything."


@operation("context_injections", "read")
def list_injections(call: Call, request: InjectionsRequest) -> GivenList:
    """Newest first. An agent sees its own sessions, and a person everyone's."""
    agent = None if call.caller.person else call.caller.agent
    stop = request.offset + request.limit
    latest = call.runtime.shared(Epochs).table.latest(agent, request.session_key, stop)
    return GivenList(injections=[_given(call, injection) for injection in latest[request.offset :]])


def _given(call: Call, injection: Injection) -> Given:
    call = replace(call, caller=replace(call.caller, agent=injection.agent))
    recipe = Recipe.model_validate_json(injection.content)
    known = {BY_NAME[name]: refs for name, refs in recipe.parts.items() if name in BY_NAME}
    parts = [(each, [_again(call, each, ref) for ref in refs]) for each, refs in known.items()]
    items = [item for _, items in parts for item in items]
    return Given(
        time=injection.given_at,
        agent=injection.agent,
        harness=injection.harness,
        session_key=injection.session_key,
        project=project_name(call.store, injection.project),
        epoch=injection.epoch,
        event=injection.event,
        size=injection.size,
        ids=[item.ref.id for item in items],
        left_out=recipe.left_out,
        exact=len(known) == len(recipe.parts) and all(i.text != _gone(i.ref) for i in items),
        content=Context(parts, recipe.left_out, recipe.degraded).text(),
    )


def _again(call: Call, section: Section, ref: Ref) -> Item:
    return Item(ref, section.show_again(call, ref) or _gone(ref))


def _gone(ref: Ref) -> str:
    return render("context/gone", id=ref.id)
