"""Messages between the agents that share a workspace."""
