"""`signet hook`: what harnesses run at a session's start and end, its prompts and tool calls."""
