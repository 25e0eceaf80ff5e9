"""The `[identity]` settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Preset = Literal["full", "persona", "minimal", "off"]

# The files that each preset delivers, in order.
PRESETS: dict[Preset, tuple[str, ...]] = {
    "full": ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md"),
    "persona": ("SOUL.md", "AGENTS.md"),
    "minimal": ("AGENTS.md",),
    "off": (),
}


class Budgets(BaseModel):
    model_config = ConfigDict(extra="forbid")

    agents: int = Field(12_000, ge=0, description="Characters of AGENTS.md; 0 leaves it out.")
    soul: int = Field(4_000, ge=0, description="Characters of SOUL.md; 0 leaves it out.")
    identity: int = Field(2_000, ge=0, description="Characters of IDENTITY.md; 0 leaves it out.")
    user: int = Field(6_000, ge=0, description="Characters of USER.md; 0 leaves it out.")
    memory: int = Field(10_000, ge=1_500, description="The size of MEMORY.md, in bytes.")

    def of(self, file_name: str) -> int:
        return int(getattr(self, file_name.removesuffix(".md").lower()))


class IdentitySettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    preset: Preset = Field(
        "full",
        description="Which identity files reach harnesses: full (all four), persona (SOUL.md and "
        "AGENTS.md), minimal (AGENTS.md) or off.",
    )
    budgets: Budgets = Field(default_factory=Budgets)
    memory_in_block: bool = Field(
        False,
        description="Also put the global memories that you saved yourself in every harness's "
        "instruction file. A harness without hooks always has them.",
    )
    debounce_seconds: float = Field(
        2, gt=0, le=60, description="How long a file must be quiet before it is synced."
    )
