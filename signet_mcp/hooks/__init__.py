"""`signet hook`: what harnesses run at the start of a session, at each prompt and at its end."""
