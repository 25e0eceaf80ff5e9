"""How the suite runs: the order of its files, and which skips CI allows."""

import sys
import tomllib
from collections import Counter

import pytest

from tests.conftest import OUTER_ENVIRONMENT, REPOSITORY

EXPECTED_SKIPS = ".ci/expected-skips.toml"
# Files with few tests that take long. Left for last, one would keep the other worker idle.
SLOW = (
    "tests/faults/test_soak.py",
    "tests/recall/test_evals.py",
    "tests/installation/",
    "tests/inputs/test_no_network.py",
    "tests/memory/test_model.py",
    "tests/compatibility/",
    "tests/team/test_roles.py",
    "tests/dashboard/",
)


def pytest_collection_modifyitems(config, items):
    """Workers take whole files in this order: the slow ones, then the longest."""
    if hasattr(config, "workerinput"):
        sizes = Counter(item.path for item in items)
        items.sort(key=lambda item: (not item.nodeid.startswith(SLOW), -sizes[item.path]))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_unexpected_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_unexpected_skip((yield))


def fail_unexpected_skip(report):
    if OUTER_ENVIRONMENT.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        expected = tomllib.loads((REPOSITORY / EXPECTED_SKIPS).read_text()).get(sys.platform, {})
        if not any(report.nodeid.startswith(t) and reason == why for t, why in expected.items()):
            report.outcome = "failed"
            report.longrepr = (
                f"Skipped under CI: {reason}. Install what it needs in .ci/run, "
                f"or list the skip in {EXPECTED_SKIPS}."
            )
    return report
