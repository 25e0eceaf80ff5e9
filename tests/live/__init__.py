"""Tests with the real harnesses. `scripts/test-harnesses` installs them and runs these."""
