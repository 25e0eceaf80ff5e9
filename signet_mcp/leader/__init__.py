"""Election and transport: how any door reaches the one process that owns the store."""
