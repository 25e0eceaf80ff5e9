"""The MCP door: a stdio server that forwards to the leader."""
