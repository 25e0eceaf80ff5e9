"""Discord: a server that a bot reads, or files exported from one."""
