"""Text that was stored before a value in it entered the vault. Intake could not have known."""

from signet_mcp.errors import SignetError
from signet_mcp.memory.visibility import in_scope, viewer_of
from signet_mcp.operation import Call, Reply, Request, operation
from signet_mcp.secrets.scrubbing import vault_values
from signet_mcp.text import counted
from signet_store.exact_text import rows_containing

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


@operation("secret_earlier_copies", "free")
def find_earlier_copies(call: Call, request: Request) -> Copies:
    reading = vault_values(call.runtime)
    if reading.problem:
        raise SignetError(reading.problem)
    database = call.store.database
    found = dict(row for value in reading.values for row in rows_containing(database, value))
    with call.store.lock:
        readable = in_scope(call.store.catalog, viewer_of(call, all_projects=True))
    return Copies(ids=[found[number] for number in sorted(found) if readable[number]])
