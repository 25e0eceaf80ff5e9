"""What sessions did: digests, earlier fixes, the history of a file, and anchors in the code."""
