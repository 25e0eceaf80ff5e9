import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.conftest import OUTER_ENVIRONMENT
from tests.support.mcp_client import end
from tests.support.product import COMMAND

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def running_dashboard(signet):
    command = [COMMAND, "dashboard", "--no-open"]
    options = {"env": signet.environment(), "cwd": signet.project, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            end(process)


@pytest.fixture
def launch_url(signet):
    with running_dashboard(signet) as url:
        yield url


@pytest.fixture
def page(launch_url):
    """Real Chromium, on the dashboard. A script error or a policy violation fails the test."""
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium", path=OUTER_ENVIRONMENT.get("PATH", os.defpath))
    if chromium is None:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page, faults = browser.new_page(), []
        origin = launch_url.partition("/?")[0]
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "console", lambda note: "Content Security" in note.text and faults.append(note.text)
        )
        page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
        page.goto(launch_url)
        yield page
        browser.close()
    assert faults == []
