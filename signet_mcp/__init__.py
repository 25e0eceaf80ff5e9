"""Signet: one local memory under every coding agent.

The public interface is the `signet` command and its MCP server. No module here is a public API.
"""

__version__ = "0.2.0"
