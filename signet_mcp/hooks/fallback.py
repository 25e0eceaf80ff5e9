"""Start context from the workspace's files, for when the leader fails."""

import json
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from signet_mcp.errors import SignetError
from signet_mcp.features.context.events import START
from signet_mcp.features.context.memory_text import is_untouched
from signet_mcp.safety.credentials import scrub
from signet_mcp.safety.framing import INSTRUCTIONS, RECALLED, cut_to, fair_lengths, framed
from signet_mcp.secrets.presence import holds_secrets
from signet_mcp.templates import render
from signet_mcp.text import decode_text, one_line
from signet_mcp.transport.client import LeaderUnreachable
from signet_mcp.workspace import DEFAULT_AGENT, IDENTITY_FILES, MEMORY_FILE, Workspace
from signet_sync.harnesses.hook_io import hook_table, injects, read_payload, shape_reply

MOST_FILE_BYTES = 64 * 1024
# For the frames, the notice, and each file's heading and note of a cut.
OVERHEAD_BYTES = 2500
SESSIONS_REMEMBERED = 100
_COMMENT = re.compile(r"<!--.*-->")


def fall_back(
    workspace: Workspace, agent: str, harness: str, event: str, payload: object, error: SignetError
) -> str:
    table = hook_table(harness)
    if not injects(table, event):
        return ""
    session = read_payload(table, payload).session
    if event != START and (injects(table, START) or not _is_first_failure(workspace, session)):
        return ""
    cause = "it did not answer in time." if isinstance(error, LeaderUnreachable) else str(error)
    notice = render("context/fallback", cause=one_line(cause, 300))
    paths = _wanted(workspace, agent, harness)
    values: Sequence[str] = ()
    if holds_secrets(workspace.secrets):
        from signet_mcp.secrets.masking import mask, read_vault  # Slow, and most have no vault.

        vault = read_vault(workspace)
        values, notice = vault.values, mask(notice, vault.values)
        if vault.problem:  # Any file might hold a value that cannot now be recognised.
            paths, notice = [], f"{notice} {render('context/fallback_locked')}"
    files = {path: text for path in paths if (text := _read(path, values))}
    return shape_reply(table, event, _context(notice, files, table["cap"] - OVERHEAD_BYTES))


def _context(notice: str, files: dict[Path, str], room: int) -> str:
    bodies: dict[str, list[str]] = {RECALLED: [notice], INSTRUCTIONS: []}
    lengths = fair_lengths(list(files.values()), room)
    for (path, text), length in zip(files.items(), lengths, strict=True):
        shown = render("identity/file", name=path.name, text=cut_to(text, length, path))
        bodies[RECALLED if path.name == MEMORY_FILE else INSTRUCTIONS].append(shown)
    return "\n".join(framed("\n\n".join(body), frame) for frame, body in bodies.items() if body)


def _wanted(workspace: Workspace, agent: str, harness: str) -> list[Path]:
    """MEMORY.md, and the identity files that the harness's block may lack."""
    note: dict[str, Any] = {}
    with suppress(OSError, ValueError, TypeError):
        note = dict(json.loads(workspace.sync_note.read_bytes()))
    synced_at = note.get("at", 0) if harness in note.get("harnesses", ()) else 0
    wanted = []
    for name in IDENTITY_FILES:
        path = workspace.identity_file(agent, name)
        in_block = agent == DEFAULT_AGENT and name != MEMORY_FILE
        with suppress(OSError):
            if path.is_file() and not (in_block and path.stat().st_ctime <= synced_at):
                wanted.append(path)
    return [path for path in wanted if path.name not in note.get("left_out", ())]


def _read(path: Path, vault_values: Sequence[str]) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_FILE_BYTES)
        text = decode_text(data)
    except UnicodeError:
        text = data.decode(errors="replace")
    except OSError:
        return ""
    # Only the leader can tell whether someone else's lines are withheld or were forgotten.
    if path.name == MEMORY_FILE and not is_untouched(text):
        return ""
    lines = (line for line in text.splitlines() if not _COMMENT.fullmatch(line))
    return scrub("\n".join(lines), vault_values).text.strip()


def _is_first_failure(workspace: Workspace, session: str) -> bool:
    """Where start context comes with a prompt, it must not come with every one."""
    path, mark = workspace.run / "degraded-sessions", str(zlib.crc32(ascii(session).encode()))
    marks = []
    with suppress(OSError, UnicodeError):
        marks = path.read_text(encoding="ascii").split()
    if mark in marks:
        return False
    with suppress(OSError):
        path.write_text("\n".join([*marks[-SESSIONS_REMEMBERED:], mark]), encoding="ascii")
        return True
    return False
