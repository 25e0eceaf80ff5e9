"""Finding evidence: the indexes, the arms of a search and their ranking."""
