"""What a session is given without asking: prompts, and its context at the start."""
