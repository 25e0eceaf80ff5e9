"""The one log format, which serves export, import and sync. See docs/log-format.md."""
