"""What every embedder promises, and the checks that they share."""

import hashlib
import json
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from signet_mcp.errors import SignetError

Vectors = NDArray[np.float32]


class EmbedderUnavailable(SignetError):
    """No vectors can be made for now. Keyword search still works."""

    def __init__(self, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class TextRefused(EmbedderUnavailable):
    """The embedder works, but not for this text."""


class Embedder(Protocol):
    """Safe to call from several threads. Every failure is an `EmbedderUnavailable`."""

    model_id: str
    """Changes whenever the vectors would."""

    dimension: int

    def embed_query(self, text: str) -> Vectors:
        """Return one vector of unit length."""

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """Return one unit-length row per text, in order, or zeros for a text that is refused."""

    def check(self) -> None:
        """Raise if it can be told at once, and at no cost, that embedding would fail."""


def model_id(name: str, *traits: object) -> str:
    """A readable name, then a digest of everything else that shapes the vectors."""
    digest = hashlib.sha256(json.dumps(traits).encode()).hexdigest()
    return f"{name}@{digest[:12]}"


def encodable(text: str) -> str:
    """Replace lone surrogates, which neither a tokenizer nor a request body accepts."""
    return text.encode(errors="replace").decode()


def unit_rows(rows: Vectors, source: str) -> Vectors:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise EmbedderUnavailable(
            f"{source} returned a vector that is zero or not a number. "
            "Check that embedding.model names an embedding model."
        )
    return np.asarray(rows / lengths, dtype=np.float32)


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit in a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0][:200].rstrip(".") if lines else type(error).__name__
