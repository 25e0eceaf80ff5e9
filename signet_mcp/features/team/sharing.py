"""The sharing feature: joining a team, leaving it, and what `status` says of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from signet_mcp.core.feature import Feature, Job
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Status, TeamStatus
from signet_mcp.core.visibility import is_copied
from signet_mcp.errors import SignetError
from signet_mcp.features.team import exchange, rules
from signet_mcp.features.team.link import JOB, UNREACHABLE, TeamLink
from signet_mcp.schema import Reply, Request
from signet_mcp.settings_file import SettingsFile
from signet_mcp.text import counted

EXCHANGE_SECONDS = 12.0
# Between the exchanges that no call asks for.
POLL_SECONDS = 30.0


def report(call: Call, status: Status, link: TeamLink) -> None:
    if (team := _team_status(call, link)) and not call.caller.is_remote:
        status.team = team
        if link.replica.progress.may_write:
            status.pending["team"] = link.replica.unsent(call.runtime.settings.team)
        refused = link.replica.progress.refused
        rows = call.store.evidence.find_all(refused).values()
        if causes := [f"{row.id}: {refused[row.id]}" for row in rows if row.state == "active"]:
            advice = "They are kept here only. Save them again once that is mended, or forget them."
            status.degrade("team_refused", " ".join([*causes[-3:], advice]))


def _team_status(call: Call, link: TeamLink) -> TeamStatus | None:
    settings, progress, catalog = (
        call.runtime.settings.team,
        link.replica.progress,
        call.store.catalog,
    )
    if settings.url is None:
        return None
    colleagues = [agent.name for agent in call.store.agents.all() if is_copied(agent)]
    return TeamStatus(
        url=settings.url,
        agent=progress.agent,
        reachable=link.trouble is None,
        read_only=progress.is_read_only,
        copies=int((catalog.where("agent", *colleagues) & catalog.where("state", "active")).sum()),
    )


class Joined(TeamStatus, Reply):
    sends: str

    def text(self) -> str:
        return f"Connected to {self.line()}.\n{self.sends}"


@operation("team_join", "free", "admin", "connect to a team")
def join(call: Call, request: Request, link: TeamLink) -> Joined:
    """The first exchange, once the settings and the token are in place."""
    call.runtime.require_unfrozen()
    is_done = link.catch_up(EXCHANGE_SECONDS, insist=True)
    if is_done and link.trouble:
        raise SignetError(link.trouble)
    with call.store.lock:
        if (team := _team_status(call, link)) is None:
            raise SignetError("This Signet is in no team. Run `signet connect --url URL`.")
    # A large store goes on in the background.
    return Joined(**dict(team) | {"reachable": True}, sends=_what_is_sent(call, link))


def _what_is_sent(call: Call, link: TeamLink) -> str:
    settings, progress = call.runtime.settings.team, link.replica.progress
    if progress.is_read_only:
        return "Nothing that you save leaves this machine."
    names = [key.split(":", 1)[-1] for key in progress.projects or settings.projects]
    when = f" since {settings.since.astimezone():%Y-%m-%d %H:%M}" if settings.since else ""
    rest = "are kept there for you alone" if settings.personal else "stay on this machine"
    where = ", ".join(names) or "any project"
    return (
        f"The team gets the memories and rules saved for {where}{when}. "
        f"Transcripts, preferences, and private and global memories {rest}."
    )


class Left(Reply):
    url: str
    dropped: int
    unsent: int

    def text(self) -> str:
        dropped = counted(self.dropped, "memory", "memories")
        lines = [
            f"Left {self.url}: Signet is local again. Your own memory is all here, and what you "
            f"shared stays with the team. Removed the copies of colleagues': {dropped}.",
            *["Your latest changes never reached the server."] * bool(self.unsent),
        ]
        return "\n".join(lines)


@operation("team_leave", "free", "admin", "leave a team")
def leave(call: Call, request: Request, link: TeamLink) -> Left:
    call.runtime.require_unfrozen()
    if (settings := call.runtime.settings.team).url is None:
        raise SignetError("This Signet is in no team, so there is nothing to leave.")
    link.catch_up()
    # Under the store's lock, so that an exchange that is under way brings in nothing more.
    with call.store.lock:
        unsent = link.replica.unsent(settings) if link.replica.progress.may_write else 0
        dropped = link.replica.leave()
        SettingsFile(call.runtime.workspace.settings_file).set("team", None)
    call.runtime.troubles.pop(UNREACHABLE, None)
    return Left(url=settings.url, dropped=dropped, unsent=unsent)


def _exchange(runtime: Runtime, link: TeamLink) -> bool:
    return link.step()


def _mark_ended(runtime: Runtime, ended: rules.EndedRules) -> bool:
    return ended.mark()


@contextmanager
def _following(runtime: Runtime, link: TeamLink, ended: rules.EndedRules) -> Iterator[None]:
    with link.following(), ended.following():
        yield


SHARING = Feature(
    operations=[exchange.pull, exchange.push, join, leave, rules.share_with_team],
    jobs=[
        Job(JOB, _exchange, interval=POLL_SECONDS, yields=False),
        Job(rules.JOB, _mark_ended, interval=POLL_SECONDS),
    ],
    services=[_following],
    report=report,
)
