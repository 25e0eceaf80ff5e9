"""The suite's own rules."""

import os
import subprocess
import sys

import pytest

from tests.conftest import REPOSITORY
from tests.support.running import SLOW

EXPECTED = "scripts/test-harnesses runs this, with the real programs"
SKIPS = {
    "live/test_listed.py": f"def test_it(): pytest.skip({EXPECTED!r})",
    "live/test_other_reason.py": "def test_it(): pytest.skip('no compiler')",
    "test_other_file.py": f"@pytest.mark.skip({EXPECTED!r})\ndef test_it(): pass",
    "test_whole_module.py": "pytest.importorskip('not_installed')",
}


@pytest.mark.parametrize(
    ("ci", "summary"), [("", "4 skipped"), ("true", "1 failed, 1 skipped, 2 errors")]
)
def test_under_ci_only_a_listed_skip_passes(tmp_path, ci, summary):
    (tmp_path / "tests" / "live").mkdir(parents=True)
    for name, text in SKIPS.items():
        (tmp_path / "tests" / name).write_text(f"import pytest\n{text}\n")
    options = ["-p", "tests.support.running", "--continue-on-collection-errors"]

    done = subprocess.run(
        [sys.executable, "-P", "-m", "pytest", *options],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "PYTHONPATH": str(REPOSITORY)},
        capture_output=True,
        text=True,
    )

    assert summary in done.stdout and bool(done.returncode) == bool(ci), done.stdout


def test_the_lists_of_quick_and_slow_tests_name_what_exists():
    lines = (REPOSITORY / "tests" / "quick.txt").read_text().splitlines()
    quick = [line.partition("::")[0] for line in lines if line and not line.startswith("#")]

    assert quick and [name for name in (*quick, *SLOW) if not (REPOSITORY / name).exists()] == []
