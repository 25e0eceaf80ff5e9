"""Finding evidence: terms, passages, the arms of a search and their fusion."""
