"""The operations behind `signet token`."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

from signet_mcp.core.feature import Feature
from signet_mcp.core.intake import require_plain_project
from signet_mcp.core.operation import Call, Role, operation
from signet_mcp.core.projects import ensure_project_or_remote, project_name
from signet_mcp.core.visibility import COLLEAGUE, HOST, enrol
from signet_mcp.errors import SignetError
from signet_mcp.features.team.tokens import Token, TokenRole, Tokens
from signet_mcp.schema import Name, Record, Reply, Request, Sentence, Timestamp, parse_moment
from signet_mcp.text import unbroken
from signet_mcp.workspace import agent_name

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_expiry(value: object) -> datetime:
    """A span from now, in days unless it names a unit, or a date."""
    text = str(value).strip().lower()
    if span := re.fullmatch(r"([0-9]{1,5}) ?([smhdw]?)", text):
        return datetime.now(UTC) + timedelta(**{UNITS[span[2] or "d"]: int(span[1])})
    try:
        return parse_moment(text, end_of_day=True)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text[:40]!r} is not a span or a date; write it like 90d, 12h or 2027-03-01"
        ) from None


class TokenRecord(Record):
    name: str
    agent: str
    role: TokenRole
    project: str | None
    status: str
    created_at: Timestamp
    expires_at: Timestamp | None
    last_used_at: Timestamp | None

    def line(self) -> str:
        facts = [
            f"agent {self.agent}",
            f"role {self.role}",
            f"project {self.project}" if self.project else "every project",
            f"until {self.expires_at:%Y-%m-%d %H:%M} UTC" if self.expires_at else "no expiry",
            f"last used {self.last_used_at:%Y-%m-%d}" if self.last_used_at else "never used",
        ]
        return unbroken(f"{self.name} ({self.status}): {', '.join(facts)}")


class TokenList(Reply):
    tokens: list[TokenRecord]

    def text(self) -> str:
        lines = [token.line() for token in self.tokens]
        return "\n".join(lines) or "No tokens yet. `signet token create` makes one."


class CreateToken(Request):
    name: Name
    # The caller draws the token, so it is in no frame, and a retry knows its own.
    hash: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    agent: Name
    role: TokenRole = "agent"
    project: Sentence | None = None
    expires: Annotated[datetime, BeforeValidator(parse_expiry)] | None = None


# Never remote: whoever can make a token for an agent can read all that is private to that agent.
@operation("token_create", "free", "admin", "create a token")
def create_token(call: Call, request: CreateToken, tokens: Tokens) -> TokenList:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}", request.name):
        raise SignetError(
            f"{request.name[:80]!r} cannot name a token. "
            "Use up to 64 letters, digits, '-', '_', '.' and '@'."
        )
    if request.agent == HOST or request.agent.startswith(COLLEAGUE):
        raise SignetError(f"Signet keeps the name {request.agent!r} for itself. Choose another.")
    if request.expires and request.expires <= call.now:
        raise SignetError("That expiry has passed already. Give a later one.")
    with call.store.lock, tokens.lock:
        if made := [token for token in tokens.all() if token.hash == request.hash]:
            return _listing(call, made)
        if any(t.name == request.name and t.status(call.now) == "active" for t in tokens.all()):
            raise SignetError(
                f"There is a token named {request.name} already. "
                f"Choose another name, or run `signet token revoke {request.name}` first."
            )
        token = Token(
            name=request.name,
            hash=request.hash,
            agent=agent_name(request.agent),
            role=request.role,
            project=_project_id(call, request.project) if request.project else None,
            created_at=call.now,
            expires_at=request.expires,
        )
        enrol(call.store, token.agent)
        tokens.save(token)
    return _listing(call, [token])


def _project_id(call: Call, named: str) -> str:
    """The repository need not be on this machine, so its URL may be all that names it."""
    require_plain_project(call.runtime, named)
    return ensure_project_or_remote(call.store, call.caller.cwd, named).id


@operation("token_list", "free", "admin", "list the tokens", remote=True)
def list_tokens(call: Call, request: Request, tokens: Tokens) -> TokenList:
    return _listing(call, tokens.all())


class RevokeToken(Request):
    name: Name


@operation("token_revoke", "free", "admin", "revoke a token", remote=True)
def revoke_token(call: Call, request: RevokeToken, tokens: Tokens) -> TokenList:
    with tokens.lock:
        named = [token for token in _within_reach(call, tokens.all()) if token.name == request.name]
        if not named:
            raise SignetError(
                f"There is no token named {request.name!r}. `signet token list` shows them."
            )
        revoked = [t.model_copy(update={"revoked_at": t.revoked_at or call.now}) for t in named]
        tokens.save(*revoked)
    return _listing(call, revoked[-1:])


def _within_reach(call: Call, tokens: list[Token]) -> list[Token]:
    """An admin of one project manages that project's tokens."""
    if call.caller.project is None:
        return tokens
    return [t for t in tokens if t.project in call.store.projects.ids_of(call.caller.project)]


def _listing(call: Call, tokens: list[Token]) -> TokenList:
    records = [
        TokenRecord(
            **token.model_dump(exclude={"hash", "project", "revoked_at"}),
            project=project_name(call.store, token.project),
            status=token.status(call.now),
        )
        for token in _within_reach(call, tokens)
    ]
    return TokenList(tokens=records)


class Identity(Reply):
    agent: str
    role: Role
    token: str | None
    project: str | None

    def text(self) -> str:
        project = f", in the project {self.project} only" if self.project else ""
        return f"You are the agent {self.agent}, with the role {self.role}{project}."


@operation("whoami", "free", "readonly", remote=True)
def whoami(call: Call, request: Request) -> Identity:
    caller = call.caller
    project = project_name(call.store, caller.project)
    return Identity(agent=caller.agent, role=caller.role, token=caller.token, project=project)


TEAM = Feature(operations=[create_token, list_tokens, revoke_token, whoami])
