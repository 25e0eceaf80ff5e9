"""With the model cached, nothing is sent anywhere. strace sees attempts that fail, too."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.conftest import REPOSITORY
from tests.live.sandbox import UNSHARE

CALLS = "trace=connect,sendto,sendmsg,sendmmsg"
DESTINATION = re.compile(r'sa_family=AF_INET6?, sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"')


@pytest.fixture
def observer(tmp_path):
    """The start of a command that runs watched, with no network but loopback."""
    strace = [
        "strace",
        "--follow-forks",
        "--seccomp-bpf",
        "-qq",
        "-e",
        CALLS,
        "-o",
        tmp_path / "calls",
    ]
    if not (shutil.which("strace") and shutil.which("unshare")):
        pytest.skip("strace is not installed")
    if subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("this system does not let a user make a network namespace")
    return [sys.executable, "-m", "tests.live.sandbox", tmp_path, *strace]


def test_a_whole_default_session_connects_nowhere_and_leaves_the_project_alone(
    observer, tmp_path, real_model
):
    session = ["env", f"HOME={tmp_path}", sys.executable, "-m", "tests.inputs.whole_session"]

    done = subprocess.run([*observer, *session], cwd=REPOSITORY, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    calls = (tmp_path / "calls").read_text()
    on_purpose = {(str(port), "127.0.0.1") for port in json.loads(done.stdout)}
    assert set(DESTINATION.findall(calls)) == on_purpose and len(on_purpose) == 2
    assert "AF_UNIX" in calls
    assert (
        list((tmp_path / "app").iterdir()) == []
        and (tmp_path / ".claude" / "settings.json").exists()
    )
