"""The MCP door. What `serve` loads for stdio is the standard library only."""
