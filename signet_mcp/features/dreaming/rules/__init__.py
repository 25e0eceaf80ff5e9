"""The dreamer that needs no model. It knows English only, and prefers silence to a guess.

It finds facts by pattern. Rules for agents are learned in `features/rules`.
"""
