"""The dreamer that needs no model. It knows English only, and prefers silence to a guess."""
