"""A model run in this process. No other module may import onnxruntime."""

import os

# Official builds report to Microsoft, and read this switch once, as they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import CompiledTokenizer, Tokenizer, Truncation, set_max_threads

from signet_mcp.embedding.embedder import (
    EmbedderUnavailable,
    Vectors,
    encodable,
    first_line,
    model_id,
    unit_rows,
)
from signet_mcp.embedding.model_files import ModelFiles, find_model, missing_model_advice
from signet_mcp.settings import EmbeddingSettings

ONLY_FATAL_LOGS = 4


class OnnxEmbedder:
    """Runs each text alone, on the caller's thread.

    A quantized model's output depends on what else is in the batch, so only single texts give
    repeatable vectors. Nothing is locked, so a query never waits behind background work.
    """

    def __init__(self, settings: EmbeddingSettings) -> None:
        self._settings = settings
        files = _intact_files(settings)
        try:
            self._tokenizer = _open_tokenizer(files.tokenizer.path, settings.max_tokens)
            self._session = _open_session(files)
        except Exception as error:  # Neither library's errors have a narrower base class.
            raise self._failure("cannot be loaded", error) from error
        self._inputs = {each.name for each in self._session.get_inputs()}
        self._output = self._session.get_outputs()[0].name
        self.dimension = len(self.embed_query("dimension"))
        self.model_id = model_id(
            settings.model,
            files.weights.digest,
            files.tokenizer.digest,
            settings.pooling,
            settings.query_prefix,
            settings.passage_prefix,
            settings.max_tokens,
            *(file.digest for file in files.external.values()),
        )

    def embed_query(self, text: str) -> Vectors:
        return self._embed(self._settings.query_prefix + text)

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        rows = [self._embed(self._settings.passage_prefix + text) for text in texts]
        return np.array(rows, dtype=np.float32).reshape(len(texts), self.dimension)

    def check(self) -> None:
        """Once loaded, the model depends on nothing outside this process."""

    def _embed(self, text: str) -> Vectors:
        output = self._run(text)
        if output.ndim == 3:  # A vector per token. Some exports have pooled them already.
            output = output[:, 0] if self._settings.pooling == "cls" else output.mean(axis=1)
        vector: Vectors = unit_rows(output, self._settings.model)[0]
        return vector

    def _run(self, text: str) -> Vectors:
        try:
            ids = np.array([self._tokenizer.encode(encodable(text)).ids], dtype=np.int64)
            offered = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            feed = {name: offered[name] for name in self._inputs & offered.keys()}
            return np.asarray(self._session.run([self._output], feed)[0], dtype=np.float32)
        except Exception as error:
            raise self._failure("failed", error) from error

    def _failure(self, what: str, error: Exception) -> EmbedderUnavailable:
        return EmbedderUnavailable(
            f"The embedding model {self._settings.model} {what} ({first_line(error)}). "
            "Check embedding.model, embedding.file and embedding.max_tokens."
        )


def _intact_files(settings: EmbeddingSettings) -> ModelFiles:
    files = find_model(settings)
    if files is None:
        raise EmbedderUnavailable(missing_model_advice(settings))
    if files.damaged:
        raise EmbedderUnavailable(
            f"The model file {files.damaged[0]} is damaged. Run `signet setup` to fetch it again."
        )
    if files.missing:
        raise EmbedderUnavailable(
            f"{files.missing[0]} is missing. {missing_model_advice(settings)}"
        )
    return files


def _open_tokenizer(path: Path, max_tokens: int) -> CompiledTokenizer:
    set_max_threads(1)
    tokenizer = Tokenizer.from_file(str(path))
    # The file's own settings may pad every query to 128 tokens, and cut every passage there.
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=max_tokens)
    return tokenizer.compile()


def _open_session(files: ModelFiles) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # No pool, so no thread spins while idle.
    options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # The arena would keep its peak for good.
    options.enable_mem_pattern = False  # It would keep a plan for each length of text.
    options.log_severity_level = ONLY_FATAL_LOGS
    # The hub's cache links each file to a blob in another folder, where onnxruntime will not look.
    mapped = [np.memmap(file.path, mode="c") for file in files.external.values()]
    # A release that lacks this method does look there.
    if mapped and hasattr(options, "add_external_initializers_from_files_in_memory"):
        sizes = [len(each) for each in mapped]
        options.add_external_initializers_from_files_in_memory([*files.external], mapped, sizes)
    path = str(files.weights.path)
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
