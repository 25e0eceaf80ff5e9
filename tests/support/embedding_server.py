"""An OpenAI-compatible embeddings endpoint on loopback, whose vectors count shared words."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def word_vector(text, dimension):
    vector = [0.01] * dimension
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % dimension] += 1
    return vector


class EmbeddingServer(ThreadingHTTPServer):
    """Set `reply` to a (status, bytes) pair to make it misbehave, with `headers`.

    `refusal` is given each request's texts, and may return a status to refuse them with.
    """

    def __init__(self, dimension, vector_of, port):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.dimension = dimension
        self.vector_of = vector_of
        self.reply = None
        self.refusal = lambda texts: None
        self.headers = {}
        self.requests = 0
        self.texts = []
        self.authorization = None

    def answer(self, texts):
        self.requests += 1
        if status := self.refusal(texts):
            return status, b'{"error": "refused"}'
        self.texts += texts
        data = [
            {"index": index, "embedding": self.vector_of(text, self.dimension)}
            for index, text in enumerate(texts)
        ]
        # The protocol promises an index on each item, not an order.
        return self.reply or (200, json.dumps({"data": data[::-1]}).encode())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.authorization = self.headers["Authorization"]
        known = self.path == "/v1/embeddings"
        status, body = self.server.answer(request["input"]) if known else (404, b"")
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def embedding_server(dimension=64, vector_of=word_vector, port=0):
    with EmbeddingServer(dimension, vector_of, port) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
