"""Turning transcripts into evidence: live from hooks and the watcher, or in bulk on request."""
