"""Which files in a workspace git may ever be given."""

import re
from pathlib import Path

_PERSONAL = r"(AGENTS|SOUL|USER|IDENTITY|DREAMING)(\.conflict-[0-9a-f]{8})?\.md"
_ALLOWED = re.compile(
    rf"(agents/[A-Za-z0-9][\w.-]*/)?{_PERSONAL}|\.sigignore(\.conflict-[0-9a-f]{{8}})?"
)
# The allowlist already leaves these out. This holds even if it is widened, or a link leads there.
DENIED = (".secrets", ".run", "memory", "signet.toml")


def is_own(root: Path, name: str) -> bool:
    """`name` is relative to the workspace, and need not exist."""
    if not _ALLOWED.fullmatch(name):
        return False
    target = (root / name).resolve()
    return not any(target.is_relative_to((root / denied).resolve()) for denied in DENIED)


def own_files(root: Path) -> list[str]:
    found = [*root.glob("*.md"), *root.glob(".sigignore*"), *root.glob("agents/*/*.md")]
    names = (path.relative_to(root).as_posix() for path in found if path.is_file())
    return sorted(name for name in names if is_own(root, name))


def variant_of(name: str, label: str) -> str:
    """The name of another version that is kept beside a file."""
    return f"{name[:-3]}.{label}.md" if name.endswith(".md") else f"{name}.{label}"
