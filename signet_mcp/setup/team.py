"""Connecting this workspace to a team's server, and going back to local."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from signet_mcp.core.projects import project_key
from signet_mcp.errors import SignetError
from signet_mcp.features.team.server_client import TeamServer, keep_token, server_url, token_for
from signet_mcp.secrets.keeping import open_vault
from signet_mcp.secrets.presence import TEAM_TOKEN
from signet_mcp.settings_file import SettingsFile
from signet_mcp.transport.client import Answer, LeaderClient
from signet_mcp.transport.remote import TOKEN_FORMAT
from signet_sync.paths import expanded


class _Identity(BaseModel):
    agent: str


def join_team(
    leader: LeaderClient,
    typed_url: str,
    ask_for_token: Callable[[], str],
    *,
    projects: Sequence[str],
    existing: bool,
    personal: bool,
    ca_file: Path | None,
) -> Answer:
    """Nothing is changed until the server has accepted the token."""
    url, workspace = server_url(typed_url), leader.workspace
    if (agent := leader.call("whoami").result)["role"] not in ("admin", "person"):
        raise SignetError(
            "Only a person or the agent default can connect to a team. "
            "Ask the user to run this command at a terminal."
        )
    settings_file, vault = SettingsFile(workspace.settings_file), open_vault(workspace)
    before = settings_file.read().team
    if before.url not in (None, url):
        raise SignetError(f"Signet uses {before.url}. Run `signet disconnect --team` first.")
    token = ask_for_token().strip() or token_for(vault, url) or ""
    if not TOKEN_FORMAT.fullmatch(token):
        raise SignetError(
            f"{'That is not a Signet token' if token else 'No token was given'}. Type the one "
            "that `signet token create` showed, pipe it in, or set SIGNET_TOKEN."
        )
    certificate = str(expanded(ca_file).absolute()) if ca_file else before.ca_file
    with closing(TeamServer(url, token, certificate)) as server:
        server.call("whoami", _Identity)
    # Connecting again, as with a new token, keeps the earlier choices.
    since = before.since if before.url else datetime.now(UTC)
    chosen = {
        "url": url,
        "agent": agent["agent"],
        "ca_file": certificate,
        "since": None if existing else since,
        "projects": [_project_key(each) for each in projects] or before.projects,
        "personal": personal or before.personal,
    }
    keep_token(vault, url, token)
    settings_file.set("team", before.model_copy(update=chosen).model_dump(exclude_defaults=True))
    return leader.call("team_join")


def _project_key(named: str) -> str:
    folder = expanded(named)
    if not folder.is_dir() and named.startswith(("/", ".", "~")):
        raise SignetError(f"{named} is not a folder. Give a project's folder, name or git remote.")
    return project_key(folder) if folder.is_dir() else named


def leave_team(leader: LeaderClient) -> Answer:
    left = leader.call("team_leave")
    with suppress(SignetError):  # It may have been deleted by hand.
        open_vault(leader.workspace).delete(TEAM_TOKEN)
    return left
