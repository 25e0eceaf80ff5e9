"""Other programs' files and services: harnesses, transcripts, sources and git. Not a public API."""
