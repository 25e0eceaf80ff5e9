"""Everything that `signet.toml` can say, a class for each table."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_validator

from signet_mcp.errors import SignetError
from signet_mcp.toolsets import DEFAULT_TOOLSETS, expand_toolsets
from signet_sync.harnesses.hook_io import harness_names

Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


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
        description="The model that dreams after the patterns. openai is any OpenAI-compatible "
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
    environment: dict[Variable, str] = Field(
        default_factory=dict,
        description="Variables to set for a harness that dreams, such as ANTHROPIC_BASE_URL. "
        "It inherits no key or gateway from the leader.",
    )
    secret_environment: dict[Variable, str] = Field(
        default_factory=dict,
        description="Likewise, for keys: each variable, and the name of its secret in the vault.",
    )
    daily_tokens: int = Field(
        default=200_000, ge=0, description="The most that a model may spend in a day (UTC)."
    )
    prompts: Literal["candidates", "all"] = Field(
        default="candidates",
        description="Which of your prompts a model reads: those that may state something "
        "lasting, or every one.",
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
        default=4000,
        ge=64,
        description="The longest answer to ask of an endpoint. A model's reasoning counts too.",
    )
    reasoning_effort: str | None = Field(
        default=None,
        description="How much an endpoint's model may reason, in the provider's own word, such as "
        "none or low. Default: the model's own.",
    )
    timeout_seconds: float = Field(
        default=180, gt=0, description="How long a model may take over one request."
    )


DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class EmbeddingSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    provider: Literal["onnx", "openai", "none"] = Field(
        default="onnx",
        description="onnx runs a model on this machine, openai calls an OpenAI-compatible "
        "endpoint, and none searches by keyword only.",
    )
    model: str = Field(
        default=DEFAULT_MODEL,
        min_length=1,
        description="A Hugging Face model id or a folder's absolute path; "
        "with an endpoint, its name for the model.",
    )
    file: str | None = Field(
        default=None,
        description="The ONNX file within the model. Unset, the first that exists of "
        "onnx/model_quantized.onnx (int8), onnx/model.onnx, model_quantized.onnx and model.onnx.",
    )
    pooling: Literal["mean", "cls"] = Field(
        default="mean", description="How an ONNX model's token vectors become one vector."
    )
    query_prefix: str = Field(
        default="", description="Text put before each query, such as 'query: ' for E5 models."
    )
    passage_prefix: str = Field(
        default="", description="Text put before each stored passage, such as 'passage: '."
    )
    max_tokens: int = Field(
        default=256, ge=8, le=32768, description="An ONNX model reads this many tokens of a text."
    )
    cache_dir: str | None = Field(
        default=None,
        description="The Hugging Face hub cache. Setup records it, because harnesses hide HF_HOME.",
    )
    url: str | None = Field(
        default=None,
        description="The endpoint's base URL, such as http://localhost:11434/v1 for Ollama.",
    )
    api_key_env: str | None = Field(
        default=None, description="The environment variable that holds the endpoint's key."
    )
    api_key_file: str | None = Field(
        default=None,
        description="A file that holds the endpoint's key, for harnesses that hide the variable.",
    )


Weight = Annotated[float, Field(ge=0, le=100, allow_inf_nan=False)]


class Weights(BaseModel):
    """In points. Each arm scores a passage from about 0 to 1, and the points are summed."""

    model_config = ConfigDict(extra="forbid")

    words: Weight = Field(default=5.0, description="The query's words in the passage (BM25).")
    nearby_words: Weight = Field(default=5.0, description="Those found only in its neighbours.")
    session_words: Weight = Field(default=1.6, description="Those in its whole session.")
    meaning: Weight = Field(default=4.5, description="The passage's likeness to the query.")
    nearby_meaning: Weight = Field(default=4.0, description="That of its neighbours.")
    session_meaning: Weight = Field(default=6.0, description="That of its session's best passage.")
    speaker: Weight = Field(default=2.8, description="Said by someone whom the query names.")
    time: Weight = Field(default=3.2, description="Said in a period that the query names.")
    tags: Weight = Field(default=2.0, description="Tagged with a word of the query.")
    statement: Weight = Field(default=1.0, description="Tells something, rather than asks.")
    origin: Weight = Field(default=4.0, description="Saved on purpose, or typed by the user.")
    importance: Weight = Field(default=0.5, description="Important or pinned; fades with age.")
    feedback: Weight = Field(default=2.0, description="Rated helpful or unhelpful.")
    validity: Weight = Field(default=4.0, description="Taken from a fact that does not hold yet.")
    outdated: Weight = Field(default=11.0, description="Taken from what has been superseded.")
    successor: Weight = Field(default=8.0, description="Supersedes something that fits better.")
    newer: Weight = Field(
        default=4.0, description="A statement passes an older one like it that leads by less."
    )
    further_turns: Weight = Field(
        default=0.3, description="The share of a session's score that its next best turns give."
    )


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
    manager_timeout_seconds: float = Field(
        default=25,
        gt=0,
        le=600,
        description="How long a linked secret waits for `op` or `bw`, an approval prompt included.",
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
    requests_per_minute: int = Field(
        1200, ge=1, description="For each token, over HTTP. Read when the server starts."
    )
    max_request_bytes: int = Field(
        4 * 1024 * 1024, ge=1024, description="Over HTTP. Read when the server starts."
    )

    @field_validator("tools")
    @classmethod
    def _known(cls, names: list[str]) -> list[str]:
        try:
            expand_toolsets(names)
        except SignetError as error:
            raise ValueError(str(error)) from error
        return names


class CaptureSettings(Section):
    failures: bool = Field(
        True, description="Keep a short, scrubbed excerpt of each failed command's output."
    )


class ContextSettings(Section):
    prompt_recall: Literal["auto", "saved", "off"] = Field(
        "auto",
        description="What may come with a prompt: whatever helps, saved memories and rules only, "
        "or nothing.",
    )


class RulesSettings(Section):
    pause: bool = Field(
        True,
        description="Deny an action that you have corrected before, once a session. "
        "With false, only an enforced rule denies a call.",
    )


class SourcesSettings(Section):
    poll_seconds: float = Field(
        300, ge=1, le=86_400, description="How often a running leader asks a service what is new."
    )


class TeamSettings(Section):
    url: str | None = Field(None, description="The team's server. `signet connect --url` sets it.")
    agent: str = Field("default", description="The agent here whose memories the token sends.")
    since: AwareDatetime | None = Field(
        None, description="What was saved before this moment stays here. Unset: nothing does."
    )
    projects: list[str] = Field(
        default_factory=list,
        description="The projects whose memories are sent, by git remote or name. Empty: all.",
    )
    personal: bool = Field(
        False,
        description="Keep your transcripts and personal memories on the server too, for your own "
        "tokens only.",
    )
    wait_seconds: float = Field(
        3,
        gt=0,
        le=15,
        description="How long a call waits for the server before it goes on with what is here. "
        "A hook waits a third of it.",
    )
    ca_file: str | None = Field(
        None, description="A PEM file with the authority that signed the server's certificate."
    )


class Settings(Section):
    frozen: bool = Field(False, description="Refuse every change to memory.")
    leader: LeaderSettings = Field(default_factory=LeaderSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    embedding: EmbeddingSettings = Field(default_factory=EmbeddingSettings)
    ranking: Weights = Field(default_factory=Weights)
    capture: CaptureSettings = Field(default_factory=CaptureSettings)
    context: ContextSettings = Field(default_factory=ContextSettings)
    rules: RulesSettings = Field(default_factory=RulesSettings)
    dreaming: DreamingSettings = Field(default_factory=DreamingSettings)
    secrets: SecretsSettings = Field(default_factory=SecretsSettings)
    identity: IdentitySettings = Field(default_factory=IdentitySettings)
    sources: SourcesSettings = Field(default_factory=SourcesSettings)
    sync: SyncSettings = Field(default_factory=SyncSettings)
    team: TeamSettings = Field(default_factory=TeamSettings)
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
