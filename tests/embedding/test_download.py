"""Downloads from a hub on loopback. Its client reads the address on import, hence the processes."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from signet_mcp.embedding.download import is_downloaded
from signet_mcp.embedding.embedder import EmbedderUnavailable
from signet_mcp.embedding.load import load_embedder
from signet_mcp.embedding.model_files import find_model
from signet_mcp.settings import EmbeddingSettings

SCRIPT = """
import sys
from signet_mcp import settings
from signet_mcp.embedding import download, embedder
try:
    chosen = settings.EmbeddingSettings.model_validate_json(sys.argv[1])
    download.download_model(chosen, progress=True)
except embedder.EmbedderUnavailable as error:
    sys.exit(str(error))
"""


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path.split("/", 5)[-1], b"")
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(real_model):
    real = find_model(real_model)
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.requests = []
        server.files = {
            "onnx/model.onnx": real.weights.path.read_bytes(),
            "tokenizer.json": real.tokenizer.path.read_bytes(),
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def settings(tmp_path):
    return EmbeddingSettings(model="example/model", cache_dir=str(tmp_path))


def download(hub, settings):
    address = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1"}
    command = [sys.executable, "-c", SCRIPT, settings.model_dump_json()]
    return subprocess.run(command, env=os.environ | address, capture_output=True, text=True)


def test_a_model_is_downloaded_once_and_nothing_else_is_asked_of_the_hub(hub, settings):
    with pytest.raises(EmbedderUnavailable, match="not downloaded"):
        load_embedder(settings)
    assert download(hub, settings).returncode == 0
    assert load_embedder(settings).dimension == 384
    assert all(path.startswith("/example/model/resolve/") for path in hub.requests)
    hub.requests.clear()
    assert download(hub, settings).returncode == 0
    assert hub.requests == []


def test_damage_inside_the_weights_is_noticed_and_repaired(hub, settings):
    download(hub, settings)
    with find_model(settings).weights.path.open("r+b") as file:
        file.seek(1_000_000)
        file.write(b"damage")
    assert not is_downloaded(settings)
    with pytest.raises(EmbedderUnavailable, match="is damaged"):
        load_embedder(settings)
    assert download(hub, settings).returncode == 0
    assert load_embedder(settings).dimension == 384


def test_external_weights_are_fetched_checked_and_loaded(hub, settings, real_model, home):
    from signet_mcp.embedding.onnx import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(home / "model.onnx")
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, "tensors.bin")
    onnxruntime.InferenceSession(find_model(real_model).weights.path, options)
    hub.files["onnx/model.onnx"] = (home / "model.onnx").read_bytes()
    assert "Could not download" in download(hub, settings).stderr
    with pytest.raises(EmbedderUnavailable, match=r"tensors\.bin is missing.*signet setup"):
        load_embedder(settings)

    hub.files["onnx/tensors.bin"] = (home / "tensors.bin").read_bytes()
    assert download(hub, settings).returncode == 0
    # As the hub's shared store does, which keeps each blob in a folder of its own.
    blob = find_model(settings).external["tensors.bin"].path.resolve()
    blob.symlink_to(blob.replace(home / blob.name))
    vector = load_embedder(settings).embed_query("port")
    assert vector @ load_embedder(real_model).embed_query("port") > 0.99

    blob.write_bytes(b"damage")
    assert not is_downloaded(settings)
    assert download(hub, settings).returncode == 0 and is_downloaded(settings)


def test_a_model_without_an_onnx_file_asks_for_one(hub, settings):
    del hub.files["onnx/model.onnx"]
    assert "Set embedding.file" in download(hub, settings).stderr


def test_an_unreachable_hub_gives_one_line(hub, settings):
    hub.shutdown()
    hub.server_close()
    [line] = download(hub, settings).stderr.splitlines()
    assert line.startswith("Could not download example/model")
