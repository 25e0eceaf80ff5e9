"""A team's server on loopback, and calling it as a client with a token."""

import itertools
import subprocess

import httpx2
import pytest

from signet_mcp.transport.remote import new_token, token_hash
from tests.support.product import COMMAND

ACCEPT = {"Accept": "application/json, text/event-stream"}


class HttpServer:
    """`signet serve --http`, on a free port unless an address is given."""

    def __init__(self, signet, *words, address="127.0.0.1:0"):
        self.signet = signet
        self.process = subprocess.Popen(
            [COMMAND, "serve", "--http", address, *map(str, words)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            cwd=signet.project,
            env=signet.environment(),
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url.endswith("/mcp"), self.url
        self.address = self.url.split("/")[2]
        self.http = httpx2.Client(trust_env=False, timeout=60)
        self._numbers = itertools.count()

    def token(self, agent, role="agent", **options):
        """A new token. Options are those of `signet token create`."""
        secret, name = new_token(), options.pop("name", f"{agent}-{next(self._numbers)}")
        self.signet.client().call(
            "token_create", name=name, hash=token_hash(secret), agent=agent, role=role, **options
        )
        return secret

    def member(self, agent, role="agent", *, working_in=None, **options):
        return Member(self, self.token(agent, role, **options), working_in)

    def post(self, body, token=None, *, path="", headers=()):
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        content = {"json": body} if isinstance(body, dict | list) else {"content": body}
        sent = {**ACCEPT, "Content-Type": "application/json", **bearer, **dict(headers)}
        return self.http.post(self.url + path, headers=sent, **content)

    def close(self):
        self.http.close()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Member:
    """Sends operations as another Signet does."""

    def __init__(self, server, token, project=None):
        self.server, self.token, self.project = server, token, project

    def send(self, operation, arguments=None, **frame):
        frame = {"project": self.project, "arguments": arguments or {}, **frame}
        return self.server.post({"operation": operation, **frame}, self.token, path="/call")

    def call(self, operation, /, **arguments):
        response = self.send(operation, arguments)
        assert response.status_code == 200, response.text
        return response.json()["result"]

    def store(self, content, **arguments):
        return self.call("memory_store", content=content, **arguments)["id"]

    def search(self, query, **arguments):
        return [hit["id"] for hit in self.call("memory_search", query=query, **arguments)["hits"]]

    def mcp(self, method, headers=(), **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.server.post(message, self.token, headers=headers)


def self_signed(folder):
    files = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=signet"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    return files


@pytest.fixture
def http_server(signet):
    with HttpServer(signet) as server:
        yield server
