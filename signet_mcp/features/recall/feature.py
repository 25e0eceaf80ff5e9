"""The search tools."""

from signet_mcp.feature import Feature, Tool
from signet_mcp.recall.search import explain_search, search_memory
from signet_mcp.recall.sessions import search_sessions

RECALL = Feature(
    tools=[
        Tool("memory", search_memory, read_only=True),
        Tool("memory", search_sessions, read_only=True),
    ],
    operations=[explain_search],
)
