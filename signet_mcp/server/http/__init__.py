"""The HTTP door: MCP for any client, and operations for other Signets, behind tokens."""
