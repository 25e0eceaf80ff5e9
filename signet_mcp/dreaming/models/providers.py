"""The models that `dreaming.provider` can name."""

from collections.abc import Callable

from signet_mcp.dreaming.models.acp import AcpAgent
from signet_mcp.dreaming.models.anthropic import Anthropic
from signet_mcp.dreaming.models.claude_code import ClaudeCode
from signet_mcp.dreaming.models.codex import Codex
from signet_mcp.dreaming.models.model import Model
from signet_mcp.dreaming.models.openai import OpenAI
from signet_mcp.runtime import Runtime

PROVIDERS: dict[str, Callable[[Runtime], Model]] = {
    "openai": OpenAI,
    "anthropic": Anthropic,
    "claude-code": ClaudeCode,
    "codex": Codex,
    "acp": AcpAgent,
}
