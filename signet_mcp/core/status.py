"""The status reply, which each feature adds to."""

from pydantic import Field

from signet_mcp.schema import Record, Reply, Timestamp, format_moment
from signet_mcp.text import counted, unbroken


class Leader(Record):
    pid: int
    version: str
    servers: int


class Spend(Record):
    dreamer: str
    tokens_today: int
    daily_tokens: int

    def line(self) -> str:
        return f"{self.dreamer}, {self.tokens_today:,} of {self.daily_tokens:,} tokens today"


class SourceStatus(Record):
    location: str
    read_at: Timestamp | None = None
    failed: int
    remaining: int
    unavailable: str | None = None
    incomplete: str | None = None  # The parts that cannot be read, and why.
    reading: bool | None = None
    limited_until: Timestamp | None = None

    def state(self) -> str:
        read = (
            f"last read {format_moment(self.read_at)}" if self.read_at else "not yet read in full"
        )
        failed = f", {self.failed:,} failed (`signet source sync` says why)" if self.failed else ""
        if self.unavailable or self.incomplete:
            read += ", unavailable" if self.unavailable else ", partly unreadable"
        if self.limited_until:
            return f"{read}, waiting for a rate limit until {format_moment(self.limited_until)}"
        work = ", being read" if self.reading else f", {self.remaining:,} to go"
        return read + (work if self.reading or self.remaining else "") + failed


class TeamStatus(Record):
    url: str
    agent: str | None  # Once the server has said.
    reachable: bool
    read_only: bool
    copies: int  # Of colleagues' memories.

    def line(self) -> str:
        facts = [
            f"as {self.agent}" if self.agent else "",
            "read-only" * self.read_only,
            "unreachable" * (not self.reachable),
            f"{counted(self.copies, 'memory', 'memories')} from colleagues",
        ]
        return unbroken(f"the team's store at {self.url} ({', '.join(filter(None, facts))})")


class Status(Reply):
    workspace: str
    leader: Leader
    frozen: bool
    counts: dict[str, int] = Field(default_factory=dict)
    pending: dict[str, int] = Field(default_factory=dict)
    last_capture: dict[str, Timestamp] = Field(default_factory=dict)
    team: TeamStatus | None = None
    dreaming: Spend | None = None
    sources: list[SourceStatus] = Field(default_factory=list)
    degraded: list[str] = Field(default_factory=list)
    advice: dict[str, str] = Field(default_factory=dict)

    def degrade(self, code: str, advice: str) -> None:
        self.degraded.append(code)
        self.advice[code] = advice

    def text(self) -> str:
        leader = self.leader
        lines = {
            "Workspace": self.workspace + (" (frozen)" if self.frozen else ""),
            "Store": f"local, and {self.team.line()}" if self.team else "local",
            "Leader": f"pid {leader.pid}, version {leader.version}, servers {leader.servers}",
            "Holds": _tally(self.counts),
            "Pending": _tally(self.pending),
        }
        if captured := [f"{name} {format_moment(at)}" for name, at in self.last_capture.items()]:
            lines["Captured"] = ", ".join(captured)
        if self.frozen:
            lines["Frozen"] = "nothing is saved or captured until `signet config set frozen false`"
        if self.dreaming:
            lines["Dreaming"] = self.dreaming.line()
        sources = [unbroken(f"Source     {each.location}: {each.state()}") for each in self.sources]
        faults = [f"Degraded   {code}: {advice}" for code, advice in self.advice.items()]
        return "\n".join(
            [*(f"{name:<10} {value}" for name, value in lines.items()), *sources, *faults]
        )


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count) or "nothing"
