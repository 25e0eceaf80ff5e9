"""The replies that are given before the SDK has loaded are the SDK's own."""

import importlib.metadata
import tomllib

import pytest
from packaging.requirements import Requirement

from signet_mcp.server.offer import RECORDED, Offer
from signet_mcp.server.recording import REVISIONS, opening_requests, recorded_files, sdk_replies
from signet_mcp.toolsets import TOOLSETS


@pytest.fixture
def without_sdk(tmp_path):
    """An environment in which the SDK never finishes loading."""
    (tmp_path / "mcp.py").write_text("import time\ntime.sleep(300)")
    return {"PYTHONPATH": str(tmp_path)}


def test_the_recording_is_of_todays_code_and_sdk():
    on_disk = {path.name: path.read_text() for path in RECORDED.glob("*.json")}

    assert on_disk == recorded_files(), "run scripts/record-opening"


def test_no_other_release_of_the_sdk_can_be_installed(pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    [sdk] = [each for each in map(Requirement, project["dependencies"]) if each.name == "mcp"]
    major, minor, patch = map(int, importlib.metadata.version("mcp").split("."))

    allowed = [f"{major}.{minor}.{patch + step}" in sdk.specifier for step in (0, 1)]
    assert allowed == [True, False]


@pytest.mark.parametrize("revision", [*REVISIONS, "2031-01-01"])
def test_fast_replies_equal_the_sdks_for_every_toolset(signet, without_sdk, revision):
    requests = opening_requests(revision)
    for toolset in (*TOOLSETS, "all"):
        server, fast = signet.serve("--tools", toolset, env=without_sdk, revision=None), []
        for request in requests:
            server.send(request)
            fast.append(server.receive())
        server.close()

        assert fast == sdk_replies(requests, Offer(signet.workspace, [toolset]))


def test_a_change_of_settings_shows_at_the_next_launch(signet, without_sdk):
    assert "memory_search" in signet.serve(env=without_sdk).tools()

    signet.configure("server.tools", [])
    assert signet.serve(env=without_sdk).tools() == []


def test_a_running_server_announces_a_change_of_toolsets(signet):
    server = signet.serve()
    server.call("memory_list")
    signet.configure("server.tools", [])

    server.notification("notifications/tools/list_changed")
    assert server.tools() == []


def test_an_unusual_opening_is_left_to_the_sdk(signet):
    server = signet.serve(revision=None)

    assert server.request("initialize", protocolVersion=5)["error"]["code"] == -32602
    server.open("2025-06-18")
    assert server.call("memory_list")["total"] == 0
