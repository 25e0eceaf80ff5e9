"""What `doctor --fix` does to a workspace. Nothing that cannot be rebuilt is ever deleted."""

import tempfile
from pathlib import Path

from signet_mcp.leader.client import LeaderClient
from signet_mcp.leader.stopping import stop_leader
from signet_mcp.transfer.restoring import restore
from signet_store.backups import copy_up_to_damage
from signet_sync.git.exchange import discard_if_damaged


def recover_log(leader: LeaderClient) -> None:
    """As a restore, which keeps the store that it replaces and applies what was forgotten since."""
    workspace = leader.workspace
    with tempfile.TemporaryDirectory(dir=workspace.memory, prefix=".log.", suffix=".tmp") as folder:
        copy_up_to_damage(workspace.database, copy := Path(folder) / workspace.database.name)
        restore(leader, copy)


def rebuild_sync_repository(leader: LeaderClient) -> bool:
    if discarded := discard_if_damaged(leader.workspace.sync_repository):
        stop_leader(leader.workspace)  # It may be half way through a round.
        leader.call("sync")
    return discarded
