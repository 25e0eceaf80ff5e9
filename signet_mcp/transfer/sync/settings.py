"""The `[sync]` table of signet.toml."""

from pydantic import BaseModel, ConfigDict, Field


class SyncSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    remote: str | None = Field(None, description="The git remote. `signet sync init` sets it.")
    branch: str = Field("main", pattern=r"^\w[\w./-]*$", description="The branch to share.")
    interval_seconds: float = Field(
        120, ge=0, description="How often a running leader syncs; 0 for only when asked."
    )
    transcripts: bool = Field(False, description="Send captured conversations too.")
    auto_commit: bool = Field(
        False, description="Commit edits of the identity files to a repository in the workspace."
    )
