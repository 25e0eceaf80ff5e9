"""A live check of the main job: two real servers, on a scratch workspace."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

from mcp import Client, StdioServerParameters

from signet_mcp.errors import SignetError
from signet_mcp.settings_file import SettingsFile
from signet_mcp.transport.stop import stop_leader
from signet_mcp.workspace import Workspace

FACT = "The billing service keeps its invoices in PostgreSQL."
QUESTIONS: dict[Literal["meaning", "keyword"], str] = {
    "meaning": "Which database holds customer payments?",
    "keyword": "invoices",
}


def prove_sharing(workspace: Workspace) -> str:
    """Returns the best way that the second server found what the first had saved."""
    embedding = SettingsFile(workspace.settings_file).read().embedding
    with tempfile.TemporaryDirectory(prefix="signet-") as folder:
        scratch = Workspace(Path(folder).resolve())
        SettingsFile(scratch.settings_file).set(
            "embedding", embedding.model_dump(exclude_none=True)
        )
        try:
            outcome = asyncio.run(_save_then_find(scratch))
        finally:
            stop_leader(scratch)
    if isinstance(outcome, SignetError):
        raise outcome
    return outcome


async def _save_then_find(scratch: Workspace) -> str | SignetError:
    """Returns a failure rather than raise it, which the clients would wrap in exception groups."""
    server = StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "signet_mcp", "serve", "--workspace", str(scratch.root)],
        env=dict(os.environ),
    )
    async with Client(server) as first, Client(server) as second:
        try:
            saved = await _call(first, "memory_store", content=FACT)
            await second.read_resource("signet://status")  # Waits for the model to load.
            for way, question in QUESTIONS.items():
                found = await _call(second, "memory_search", query=question)
                if saved["id"] in [hit["id"] for hit in found["hits"]]:
                    return way
        except SignetError as error:
            return error
    return SignetError("A second server did not find what the first saved. Install Signet again.")


async def _call(client: Client, tool: str, **arguments: Any) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise SignetError(f"The live check failed: {getattr(result.content[0], 'text', '')}")
    return dict(result.structured_content)
