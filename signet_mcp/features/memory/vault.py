"""What the leader knows of the vault: its state, and stored text that holds one of its values."""

from contextlib import suppress

from signet_mcp.core.operation import Call, operation
from signet_mcp.core.status import Status
from signet_mcp.core.vault_values import vault_values
from signet_mcp.core.visibility import in_scope, viewer_of
from signet_mcp.errors import SignetError
from signet_mcp.schema import Reply, Request
from signet_mcp.secrets.vault_file import read_contents
from signet_mcp.text import counted
from signet_store.text_search import rows_containing

MOST_NAMED = 20


class Copies(Reply):
    ids: list[str]

    def text(self) -> str:
        if not self.ids:
            return ""
        return (
            f"A vault value is in {counted(len(self.ids), 'text')} stored earlier, which agents "
            f"can recall. To remove: signet forget --erase {' '.join(self.ids[:MOST_NAMED])}"
        )


@operation("secret_earlier_copies", "free", "operator")
def find_earlier_copies(call: Call, request: Request) -> Copies:
    reading = vault_values(call.runtime)
    if reading.problem:
        raise SignetError(reading.problem)
    database = call.store.database
    found = dict(row for value in reading.values for row in rows_containing(database, value))
    with call.store.lock:
        readable = in_scope(call.store.catalog, viewer_of(call, all_projects=True))
    return Copies(ids=[found[number] for number in sorted(found) if readable[number]])


def report_vault(call: Call, status: Status) -> None:
    if problem := vault_values(call.runtime).problem:
        status.degrade("vault_unreadable", f"New text is not checked for vault values. {problem}")
    with suppress(SignetError):  # Reported just above.
        if contents := read_contents(call.runtime.workspace.secrets):
            status.counts["secret"] = len(contents.secrets) + len(contents.links)
            if contents.key.source == "file":
                status.degrade(
                    "secrets_key_file",
                    f"The vault's key is in {contents.key.location}, not in an OS keychain. "
                    "Keep that file out of any backup that holds the workspace.",
                )
