"""The `messaging` toolset."""

from signet_mcp.feature import Feature, Tool
from signet_mcp.messaging.inbox import acknowledge, read_inbox
from signet_mcp.messaging.mailbox import message_table
from signet_mcp.messaging.peers import list_peers
from signet_mcp.messaging.sending import send_message
from signet_mcp.operation import Call
from signet_mcp.status.report import Status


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
