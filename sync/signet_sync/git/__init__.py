"""Git as the engine: a history of the workspace's own files, and the exchange between machines."""
