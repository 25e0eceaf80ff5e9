"""The `messaging` toolset."""

from signet_mcp.core.feature import Feature, Tool
from signet_mcp.core.operation import Call
from signet_mcp.core.status import Status
from signet_mcp.features.messaging.mailbox import list_peers
from signet_mcp.features.messaging.messages import acknowledge, read_inbox, send_message
from signet_store.messages import MessageTable


def _report(call: Call, status: Status, messages: MessageTable) -> None:
    status.counts["message"] = len(messages.waiting)


MESSAGING = Feature(
    tools=[
        Tool("messaging", list_peers, read_only=True),
        Tool("messaging", send_message),
        Tool("messaging", read_inbox, read_only=True),
        Tool("messaging", acknowledge, idempotent=True),
    ],
    report=_report,
)
