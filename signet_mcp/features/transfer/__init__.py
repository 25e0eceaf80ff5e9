"""Memory coming in and going out: imports, the log format, backups and sync between machines."""
