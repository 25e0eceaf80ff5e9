"""The `[secrets]` section of `signet.toml`."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class SecretsSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    key_file: Path | None = Field(
        default=None,
        description="Where the vault's key is kept when there is no OS keychain; outside the "
        "workspace. Default: ~/.config/signet/vault.key. SIGNET_SECRETS_KEY_FILE overrides it.",
    )
    keychain: bool = Field(
        default=True,
        description="Whether a new vault keeps its key in the OS keychain, if there is one.",
    )
    keychain_timeout_seconds: float = Field(
        default=20,
        gt=0,
        le=600,
        description="How long a command waits for the keychain, its unlock prompt included.",
    )
    offer_tools: bool = Field(
        default=True,
        description="Whether servers add the `secrets` toolset once the vault holds something.",
    )
    exec_wait_seconds: float = Field(
        default=20,
        ge=0,
        le=600,
        description="How long `secret_exec` waits for a command before it returns a job id.",
    )
