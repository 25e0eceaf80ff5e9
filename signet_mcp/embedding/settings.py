"""The `[embedding]` table of signet.toml."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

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
