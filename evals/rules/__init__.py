"""Whether a correction, said once, reaches later sessions. See docs/benchmarks.md."""
