"""The search tools."""

from signet_mcp.feature import Feature, Tool
from signet_mcp.recall.search import search_memory

RECALL = Feature(tools=[Tool("memory", search_memory, read_only=True)])
