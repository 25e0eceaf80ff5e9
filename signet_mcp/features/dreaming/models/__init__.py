"""Dreaming with a language model: one dreamer, and a small adapter for each way to reach one."""
