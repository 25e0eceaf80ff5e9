"""The events of a session that hooks report. Standard library only."""

START = "session-start"
PROMPT = "user-prompt-submit"
COMPACTION = "pre-compaction"
CHECKPOINT = "checkpoint"
END = "session-end"
PRE_TOOL = "pre-tool"
POST_TOOL = "post-tool"
