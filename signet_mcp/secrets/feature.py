"""The vault's tools, and its part of `status`."""

from contextlib import suppress

from signet_mcp.errors import SignetError
from signet_mcp.feature import Feature, Tool
from signet_mcp.operation import Call
from signet_mcp.secrets.earlier_copies import find_earlier_copies
from signet_mcp.secrets.requests import SECRET_EXEC, SECRET_EXEC_STATUS, SECRET_LIST
from signet_mcp.secrets.scrubbing import vault_values
from signet_mcp.secrets.vault_file import read_contents
from signet_mcp.status.report import Status


def _report(call: Call, status: Status) -> None:
    if problem := vault_values(call.runtime).problem:
        status.degrade("vault_unreadable", f"New text is not checked for vault values. {problem}")
    with suppress(SignetError):  # Reported just above.
        if contents := read_contents(call.runtime.workspace.secrets):
            status.counts["secret"] = len(contents.secrets)
            if contents.key.source == "file":
                status.degrade(
                    "secrets_key_file",
                    f"The vault's key is in {contents.key.location}, not in an OS keychain. "
                    "Keep that file out of any backup that holds the workspace.",
                )


SECRETS = Feature(
    tools=[
        Tool("secrets", SECRET_LIST, read_only=True),
        Tool("secrets", SECRET_EXEC, destructive=True, open_world=True),
        Tool("secrets", SECRET_EXEC_STATUS, read_only=True),
    ],
    operations=[find_earlier_copies],
    report=_report,
)
