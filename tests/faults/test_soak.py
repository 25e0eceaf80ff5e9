"""Short runs of evals/soak. docs/reliability.md has the long ones."""

import json
import shutil
import subprocess
import sys

import pytest

from evals.soak.faults import TO_ANYTHING
from evals.soak.stage import UNSHARE
from tests.conftest import REPOSITORY


@pytest.fixture
def soak(real_model, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("the soak needs Linux namespaces, which this machine does not allow")

    def run(part, *options):
        command = [sys.executable, "-m", "evals.soak", part, tmp_path / part, *options]
        done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads((tmp_path / part / "report.json").read_text())

    return run


@pytest.mark.timeout(600)
def test_the_store_holds_what_its_clients_were_told_after_one_of_every_fault(soak):
    report = soak("storm", "--kills", "1", "--calm-minutes", "0.05")
    assert report["violations"] == [] and set(report["faults"]) == set(TO_ANYTHING)
    assert report["kills"]["leader"] and report["facts"]["memory kept"]
    assert report["facts"]["document kept"] and report["acknowledged"]["http memory_store"]
    assert report["usage"]["leader"]


def test_a_kill_part_way_through_a_commit_migration_save_or_erasure_loses_nothing(soak):
    report = soak("steps", "--stride", "25")
    assert report["violations"] == [] and len(report["kills"]) == 4
    assert all(report["kills"].values())
