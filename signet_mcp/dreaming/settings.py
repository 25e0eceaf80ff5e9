"""The `[dreaming]` table of signet.toml."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class DreamingSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    background: bool = Field(
        default=True, description="Dream unasked. If false, only `signet dream` does."
    )
    interval_seconds: float = Field(
        default=300, gt=0, description="The time between background passes."
    )
    provider: Literal["rules", "openai", "anthropic", "claude-code", "codex", "acp"] = Field(
        default="rules",
        description="The model that dreams after the rules have. openai is any OpenAI-compatible "
        "endpoint, and acp any agent that speaks the Agent Client Protocol.",
    )
    model: str | None = Field(
        default=None, description="The model's name. openai and anthropic need one."
    )
    url: str | None = Field(
        default=None,
        description="The endpoint's base URL, such as http://localhost:11434/v1 for Ollama. "
        "Default: the provider's own.",
    )
    secret: str | None = Field(
        default=None, description="The name under which the vault holds the endpoint's key."
    )
    command: list[str] = Field(
        default_factory=list,
        description="The program and its arguments: needed for acp, and for a claude or codex "
        "that is not on the leader's PATH.",
    )
    daily_tokens: int = Field(
        default=200_000, ge=0, description="The most that a model may spend in a day (UTC)."
    )
    history: bool = Field(default=False, description="Send imported history to the model too.")
    other_text: bool = Field(
        default=False,
        description="Send assistant turns and documents to the model too. "
        "Claims from them are unverified.",
    )
    window_characters: int = Field(
        default=8000, ge=500, le=400_000, description="How much evidence one request holds."
    )
    max_output_tokens: int = Field(
        default=4000, ge=64, description="The longest answer to ask of an endpoint."
    )
    timeout_seconds: float = Field(
        default=180, gt=0, description="How long a model may take over one request."
    )
