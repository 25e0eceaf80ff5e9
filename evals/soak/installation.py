"""A private copy of the product and its model, which a run is free to upgrade and to damage."""

import shutil
from pathlib import Path

from signet_mcp import __version__
from signet_mcp.embedding.model_files import find_model, hub_cache
from signet_mcp.settings import EmbeddingSettings

REPOSITORY = Path(__file__).parents[2]
PARTS = ("signet_mcp", "store", "sync", "prompts", "harness_configs", "evals/soak", "evals/speed")


def install(code: Path) -> dict[str, str]:
    """Returns the environment in which `signet` runs the copy."""
    for part in PARTS:
        shutil.copytree(REPOSITORY / part, code / part)
    return {"PYTHONPATH": f"{code}:{code / 'store'}:{code / 'sync'}"}


def upgrade(code: Path) -> str:
    """Install a higher version with one more migration, which would fail if it ran twice."""
    migrations = code / "store" / "signet_store" / "migrations"
    number = 900 + len(list(migrations.glob("9*.sql")))
    version = f"{__version__}.{number}"
    _put(
        migrations / f"{number}_upgrade.sql",
        f"CREATE TABLE upgrade_{number} AS SELECT number FROM evidence;",
    )
    _put(code / "signet_mcp" / "__init__.py", f'__version__ = "{version}"\n')
    return version


def copy_model(cache: Path) -> Path:
    """Returns the copy's weights."""
    settings = EmbeddingSettings()
    if (model := find_model(settings)) is None:
        raise SystemExit("The soak needs the default model. Run `signet setup`, or set HF_HOME.")
    for file in (model.tokenizer, model.weights):
        link = cache / file.path.relative_to(hub_cache(settings))
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(shutil.copyfile(file.path, cache / file.path.resolve().name))
    return link.resolve()


def _put(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(text)
    draft.replace(path)
