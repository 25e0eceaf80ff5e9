"""The operations and jobs that move memory in and out."""

from signet_mcp.feature import Feature, Job
from signet_mcp.transfer import forgotten_file
from signet_mcp.transfer.backing_up import back_up, back_up_daily
from signet_mcp.transfer.log.operations import export_log, import_log
from signet_mcp.transfer.memories import import_memories
from signet_mcp.transfer.sync.committing import Committer
from signet_mcp.transfer.sync.syncing import Syncer, report, sync_now

TRANSFER = Feature(
    operations=[
        import_memories,
        import_log,
        export_log,
        back_up,
        forgotten_file.save_before_restore,
        sync_now,
    ],
    jobs=[
        Job("backup", back_up_daily, interval=120),
        Job(forgotten_file.JOB, forgotten_file.save_forgotten, interval=30),
        Job("syncing", lambda runtime: runtime.shared(Syncer).sync_if_due(), interval=2),
        Job("auto_commit", lambda runtime: runtime.shared(Committer).step(), interval=1),
    ],
    services=[forgotten_file.keeping_forgotten],
    report=report,
)
