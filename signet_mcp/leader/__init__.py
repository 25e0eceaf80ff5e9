"""The one process that owns the store: its election, socket server, dispatch and features."""
