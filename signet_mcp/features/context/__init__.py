"""What a session is given without asking: hook context, identity blocks and MEMORY.md."""
