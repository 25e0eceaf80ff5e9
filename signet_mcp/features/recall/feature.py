"""The search tools."""

from signet_mcp.core.feature import Feature, Tool
from signet_mcp.features.recall.search import explain_search, search_memory, search_sessions

RECALL = Feature(
    tools=[
        Tool("memory", search_memory, read_only=True),
        Tool("memory", search_sessions, read_only=True),
    ],
    operations=[explain_search],
)
