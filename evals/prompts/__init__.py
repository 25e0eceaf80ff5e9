"""What the prompt hook gives: whole decisions when they matter, and mostly nothing."""
