"""The keyword index, which has seen every committed passage by the time it is searched."""

from collections.abc import Sequence

from signet_mcp.language.terms import TERMS_VERSION, terms
from signet_mcp.runtime import Runtime
from signet_store.keyword_index import KeywordIndex
from signet_store.records import Entry

SLICE = 500
# The file is rewritten once this share of the index is missing from it.
UNSAVED_SHARE = 0.02


class Keywords:
    def __init__(self, runtime: Runtime) -> None:
        self._store = runtime.store
        self._path = runtime.workspace.index / "keywords.idx"
        self.reload()
        self._store.evidence.on_added.append(self._follow)

    def reload(self) -> None:
        """Start again from the file, or from nothing if it is damaged or not of this store."""
        self._identity = f"{self._store.meta.generation}/{TERMS_VERSION}"
        index = KeywordIndex.load(self._path, self._identity)
        if index is None or index.size > len(self._store.catalog.passages):
            self._path.unlink(missing_ok=True)
            index = KeywordIndex()
        self._index, self._saved = index, index.size

    def current(self) -> KeywordIndex:
        """The index, up to date. Hold the store's lock for as long as it is used."""
        while self.catch_up():
            pass
        return self._index

    def catch_up(self) -> bool:
        """Index a slice of the passages past the watermark. Returns whether more remain."""
        with self._store.lock:
            total = len(self._store.catalog.passages)
            if tail := range(self._index.size, min(self._index.size + SLICE, total)):
                texts = self._store.evidence.passage_texts(list(tail))
                self._index.add([terms(text) for text in texts])
            return self._index.size < total

    def save_if_due(self) -> None:
        with self._store.lock:
            snapshot, identity = self._index.snapshot(), self._identity
        if snapshot.size - self._saved > snapshot.size * UNSAVED_SHARE:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            snapshot.save(self._path, identity)
            self._saved = snapshot.size

    def _follow(self, entries: Sequence[Entry]) -> None:
        if entries[0].passages[0].number != self._index.size:
            return  # Still behind: `catch_up` will come to these.
        documents = []
        for entry in entries:
            text = entry.evidence.indexed_text
            documents += [terms(text[passage.start : passage.stop]) for passage in entry.passages]
        self._index.add(documents)
