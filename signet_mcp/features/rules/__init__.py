"""Rules: what the user said once, learned from their words and given where it applies."""
