"""The operations that only the dashboard needs."""

from signet_mcp.feature import Feature
from signet_mcp.inspecting.activity import recent_activity
from signet_mcp.inspecting.forgotten import list_forgotten, preview_forgetting
from signet_mcp.inspecting.quotes import quote_in_context
from signet_mcp.inspecting.sessions import list_sessions, read_session

INSPECTING = Feature(
    operations=[
        recent_activity,
        list_sessions,
        read_session,
        preview_forgetting,
        list_forgotten,
        quote_in_context,
    ]
)
