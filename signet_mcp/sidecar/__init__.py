"""The sidecar: identity files go out to each harness, and MEMORY.md follows the store."""
