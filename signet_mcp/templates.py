"""The Markdown templates in `prompts/`. Standard library only."""

import re
from pathlib import Path

_PACKAGED = Path(__file__).parent / "prompts"
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parent.parent / "prompts"


def render(name: str, /, **values: str) -> str:
    """Fill each `{{slot}}` in one pass, so that a value is never read as a template."""
    template = (FOLDER / f"{name}.md").read_text(encoding="utf-8").strip()
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: values[slot[1]], template)
