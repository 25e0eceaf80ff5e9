"""The filesystem side: harness files, transcripts and the watcher. Not a public API."""
