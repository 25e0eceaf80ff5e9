"""Find an ONNX model on disk, without the hub's client, which is slow and large to import."""

import hashlib
import mmap
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from signet_mcp.settings import EmbeddingSettings

TOKENIZER = "tokenizer.json"
USUAL_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
# In ONNX's protobuf, a tensor kept in another file has the key "location", then a value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


@dataclass(frozen=True)
class ModelFile:
    path: Path
    digest: str
    damaged: bool

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        """The hub names each cached blob after its hash, which is how damage shows."""
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        blob = path.readlink().name if path.is_symlink() else ""
        if re.fullmatch("[0-9a-f]{40}", blob):
            return cls(path, digest, damaged=blob != _git_hash(path.read_bytes()))
        return cls(
            path, digest, damaged=bool(re.fullmatch("[0-9a-f]{64}", blob)) and blob != digest
        )


@dataclass(frozen=True)
class ModelFiles:
    weights: ModelFile
    tokenizer: ModelFile
    # Files of external weights, by the name that the ONNX file gives each.
    external: dict[str, ModelFile]
    missing: list[Path]

    @classmethod
    def read(cls, weights: Path, tokenizer: Path) -> "ModelFiles":
        paths = {name: weights.parent / name for name in external_weights(weights)}
        external = {name: ModelFile.read(path) for name, path in paths.items() if path.is_file()}
        missing = [path for name, path in paths.items() if name not in external]
        return cls(ModelFile.read(weights), ModelFile.read(tokenizer), external, missing)

    @property
    def damaged(self) -> list[Path]:
        files = (self.weights, self.tokenizer, *self.external.values())
        return [file.path for file in files if file.damaged]


def find_model(settings: EmbeddingSettings) -> ModelFiles | None:
    """The first copy that has all of its files, or else one that lacks external weights."""
    folders = [Path(settings.model).expanduser()] if is_folder(settings) else _snapshots(settings)
    files = None
    for name in weights_names(settings):
        for folder in folders:
            if (folder / name).is_file() and (folder / TOKENIZER).is_file():
                files = ModelFiles.read(folder / name, folder / TOKENIZER)
                if not files.missing:
                    return files
    return files


def external_weights(weights: Path) -> list[str]:
    """The files that an ONNX file keeps its tensors in, relative to its folder and within it."""
    if not weights.stat().st_size:
        return []
    with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        spans = [(found.end(), found.end() + ord(found[1])) for found in _LOCATION.finditer(data)]
        names = {data[start:stop].decode(errors="replace") for start, stop in spans}
    return sorted(name for name in names if not {"/", "//", ".."} & {*PurePosixPath(name).parts})


def is_folder(settings: EmbeddingSettings) -> bool:
    return settings.model.startswith(("/", "~/", "."))


def weights_names(settings: EmbeddingSettings) -> tuple[str, ...]:
    return (settings.file,) if settings.file else USUAL_WEIGHTS


def hub_cache(settings: EmbeddingSettings) -> Path:
    """The recorded cache, or else the one that the hub's client would choose."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or f"{caches}/huggingface"
    chosen = settings.cache_dir or os.environ.get("HF_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(chosen)).expanduser().absolute()


def missing_model_advice(settings: EmbeddingSettings) -> str:
    if is_folder(settings):
        return (
            f"{settings.model} must hold {TOKENIZER} and {' or '.join(weights_names(settings))}, "
            "with any external weights. "
            "Check embedding.model (an absolute path) and embedding.file."
        )
    return f"The embedding model {settings.model} is not downloaded. Run `signet setup` online."


def _snapshots(settings: EmbeddingSettings) -> list[Path]:
    """Oldest first: another program that fetches a newer revision must not change our vectors."""
    repository = hub_cache(settings) / f"models--{settings.model.replace('/', '--')}"
    return sorted(repository.glob("snapshots/*"), key=lambda folder: folder.stat().st_mtime)


def _git_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()
