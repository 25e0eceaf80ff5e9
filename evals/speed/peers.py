"""The other local memory servers, each on the fp32 build of the same MiniLM."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evals.speed.contender import Contender
from evals.speed.corpus import Corpus
from evals.speed.stdio import Client, Reply

Call = tuple[str, dict]


@dataclass(frozen=True)
class InjectionRecord:
    requirement: str
    command: tuple[str, ...]
    model_folder: str
    environment: dict[str, str]
    store: Callable[[str], Call]
    search: Callable[[str], Call]
    modes: dict[str, dict]
    acknowledgement: str
    id_pattern: str
    notes_folder: str | None = None
    """Files dropped here are picked up, far more quickly than they are stored by tool."""


def title(text: str) -> str:
    return f"m{zlib.crc32(text.encode()):08x}"


RECIPES = {
    "mcp-memory-service": InjectionRecord(
        requirement="mcp-memory-service[sqlite]==12.4.0",
        command=("memory", "server"),
        model_folder=".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx",
        environment={
            "MCP_MEMORY_STORAGE_BACKEND": "sqlite_vec",
            "MCP_MEMORY_USE_ONNX": "1",
            "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0",
            "MCP_MDNS_ENABLED": "false",
        },
        store=lambda text: ("memory_store", {"content": text}),
        search=lambda query: ("memory_search", {"query": query, "limit": 10}),
        modes={"default": {}, "hybrid": {"mode": "hybrid"}},
        acknowledgement=r"(?i)stored successfully|successfully stored",
        id_pattern=r"\b[0-9a-f]{64}\b",
    ),
    "mempalace": InjectionRecord(
        requirement="mempalace==3.11.0",
        command=("mempalace-mcp",),
        model_folder=".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx",
        environment={"ANONYMIZED_TELEMETRY": "False"},
        store=lambda text: ("mempalace_add_drawer", {"wing": "w", "room": "r", "content": text}),
        search=lambda query: ("mempalace_search", {"query": query, "limit": 10}),
        modes={"default": {}},
        acknowledgement=r'"success": true',
        id_pattern=r"drawer_w_r_[0-9a-f]{24}",
    ),
    "basic-memory": InjectionRecord(
        requirement="basic-memory==0.24.1",
        command=("basic-memory", "mcp"),
        model_folder=".basic-memory/fastembed_cache/fast-all-MiniLM-L6-v2",
        environment={
            "BASIC_MEMORY_NO_PROMOS": "1",
            "BASIC_MEMORY_AUTO_UPDATE": "false",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": "sentence-transformers/all-MiniLM-L6-v2",
        },
        store=lambda text: (
            "write_note",
            {"title": title(text), "directory": "notes", "content": text, "output_format": "json"},
        ),
        search=lambda query: (
            "search_notes",
            {"query": query, "page_size": 10, "output_format": "json"},
        ),
        modes={"default": {}},
        acknowledgement=r'"action":"created"',
        id_pattern=r"main/notes/[\w-]+",
        notes_folder="basic-memory/notes",
    ),
}


class Peer(Contender):
    def __init__(self, name: str, rows: int, work: Path, installed: Path) -> None:
        self._recipe = RECIPES[name]
        self.modes = tuple(self._recipe.modes)
        super().__init__(name, rows, work, installed / name / "bin", self._recipe.environment)
        link = self.sandbox.home / self._recipe.model_folder
        link.parent.mkdir(parents=True)
        link.symlink_to(installed / "model")

    def fill(self, corpus: Corpus) -> None:
        if self._recipe.notes_folder is None:
            super().fill(corpus)
            return
        folder = self.sandbox.home / self._recipe.notes_folder
        folder.mkdir(parents=True)
        for text in corpus.rows(0, self.rows):
            (folder / f"{title(text)}.md").write_text(text)
        self.connect()

    def connect(self) -> Client:
        return self.sandbox.connect(*self._recipe.command)

    def store(self, client: Client, text: str) -> Reply | None:
        reply = client.call(*self._recipe.store(text))
        return reply if re.search(self._recipe.acknowledgement, reply.text) else None

    def search(self, client: Client, query: str, mode: str = "default") -> Reply:
        tool, arguments = self._recipe.search(query)
        return self.checked(client.call(tool, arguments | self._recipe.modes[mode]))

    def count_hits(self, reply: Reply) -> int:
        return len(set(re.findall(self._recipe.id_pattern, reply.text)))
