"""Reading text: its passages, terms and dates. It knows nothing of the store or of ranking."""
