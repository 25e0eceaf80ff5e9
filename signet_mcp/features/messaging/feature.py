"""The `messaging` toolset."""

from signet_mcp.core.feature import Feature, Status, Tool
from signet_mcp.core.operation import Call
from signet_mcp.features.messaging.mailbox import list_peers, message_table
from signet_mcp.features.messaging.messages import acknowledge, read_inbox, send_message


def _report(call: Call, status: Status) -> None:
    status.counts["message"] = len(call.runtime.shared(message_table).waiting)


MESSAGING = Feature(
    tools=[
        Tool("messaging", list_peers, read_only=True),
        Tool("messaging", send_message),
        Tool("messaging", read_inbox, read_only=True),
        Tool("messaging", acknowledge, idempotent=True),
    ],
    report=_report,
)
