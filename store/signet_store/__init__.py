"""The store: DuckDB tables, their indexes and the lock that guards them. Not a public API."""
