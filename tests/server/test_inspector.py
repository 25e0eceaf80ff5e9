"""`signet serve` under a client that we did not write: the MCP Inspector's command line."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.conftest import OUTER_ENVIRONMENT, REPOSITORY
from tests.support.product import COMMAND

INSPECTOR = REPOSITORY / ".cache" / "inspector" / "node_modules" / ".bin" / "mcp-inspector"


def run_inspector(signet, server, era, method, *options):
    node = shutil.which("node", path=OUTER_ENVIRONMENT["PATH"])
    if not (node and INSPECTOR.exists()):
        pytest.skip("needs Node.js and the MCP Inspector, which .ci/run installs")
    request = ["--protocol-era", era, "--method", method, *options]
    done = subprocess.run(
        [INSPECTOR, "--cli", *server, *request, "--connect-timeout", "60000"],
        cwd=signet.project,
        env=signet.environment({"PATH": f"{Path(node).parent}:/usr/bin:/bin"}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def inspect(signet):
    server = [COMMAND, "serve", "-e", f"SIGNET_WORKSPACE={signet.workspace.root}"]
    return partial(run_inspector, signet, server)


def test_the_inspector_saves_in_one_protocol_era_and_recalls_in_the_other(inspect):
    store = ["--tool-name", "memory_store", "--tool-arg", "content=The cache lives in Valkey"]
    saved = inspect("legacy", "tools/call", *store)["structuredContent"]
    search = ["--tool-name", "memory_search", "--tool-arg", "query=valkey", "limit=3"]
    found = inspect("modern", "tools/call", *search)["structuredContent"]
    assert [hit["id"] for hit in found["hits"]] == [saved["id"]]


def test_the_inspector_finds_every_tool_schema_portable(inspect):
    tools = inspect("legacy", "tools/list", "--strict")["tools"]
    assert {"memory_store", "memory_search"} <= {tool["name"] for tool in tools}
