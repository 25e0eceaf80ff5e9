"""A team: the server's tokens, and what its members' workspaces exchange with it."""
