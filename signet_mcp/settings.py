"""Everything that `signet.toml` can say. Each feature defines its own section."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

from signet_mcp.dreaming.settings import DreamingSettings
from signet_mcp.embedding.settings import EmbeddingSettings
from signet_mcp.errors import SignetError
from signet_mcp.recall.weights import Weights
from signet_mcp.secrets.settings import SecretsSettings
from signet_mcp.sidecar.settings import IdentitySettings
from signet_mcp.toolsets import DEFAULT_TOOLSETS, expand_toolsets
from signet_mcp.transfer.sync.settings import SyncSettings
from signet_sync.harnesses.hook_io import harness_names


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class LeaderSettings(Section):
    idle_exit_seconds: float = Field(
        300, gt=0, description="How long the leader stays with no client and no work."
    )


class ServerSettings(Section):
    tools: list[str] = Field(
        list(DEFAULT_TOOLSETS), description="The toolsets that a server offers without `--tools`."
    )

    @field_validator("tools")
    @classmethod
    def _known(cls, names: list[str]) -> list[str]:
        try:
            expand_toolsets(names)
        except SignetError as error:
            raise ValueError(str(error)) from error
        return names


class Settings(Section):
    frozen: bool = Field(False, description="Refuse every change to memory.")
    leader: LeaderSettings = Field(default_factory=LeaderSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    embedding: EmbeddingSettings = Field(default_factory=EmbeddingSettings)
    ranking: Weights = Field(default_factory=Weights)
    dreaming: DreamingSettings = Field(default_factory=DreamingSettings)
    secrets: SecretsSettings = Field(default_factory=SecretsSettings)
    identity: IdentitySettings = Field(default_factory=IdentitySettings)
    sync: SyncSettings = Field(default_factory=SyncSettings)
    harnesses: dict[str, dict[str, str]] = Field(
        default_factory=dict,
        description="The connected harnesses, and where each keeps its files. "
        "`signet connect` records them, because a leader may not see your shell's variables.",
    )

    @field_validator("harnesses")
    @classmethod
    def _known(cls, harnesses: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        for name in harnesses:
            if name not in harness_names():
                raise ValueError(f"no harness is named {name!r}")
        return harnesses
