"""The keyword and vector indexes: caches of the store, kept in step with it."""
