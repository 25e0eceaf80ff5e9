"""How the workspace is doing: counts, backlogs, and anything degraded with its fix."""
