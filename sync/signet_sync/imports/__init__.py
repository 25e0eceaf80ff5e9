"""Other tools' memory files, read into one shape."""
