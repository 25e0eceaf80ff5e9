import os
import shutil
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from tests.conftest import OUTER_ENVIRONMENT, clean_environment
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
def browser(launch_url):
    """The pages as text."""
    address = launch_url.partition("/?")[0]
    with httpx2.Client(base_url=address, trust_env=False, timeout=60) as client:
        assert client.get(launch_url).status_code == 303
        yield client


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium", path=OUTER_ENVIRONMENT.get("PATH", os.defpath))
    if program is None:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    environment = clean_environment(tmp_path_factory.mktemp("browser"))
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=program, args=OFFLINE, env=environment)
        yield running
        running.close()


@pytest.fixture
def page(chromium, launch_url):
    """Real Chromium, on the dashboard. A script error or a policy violation fails the test."""
    origin, faults = launch_url.partition("/?")[0], []
    page = chromium.new_context(base_url=origin).new_page()
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda note: "Content Security" in note.text and faults.append(note.text))
    page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
    page.on("response", lambda reply: reply.status >= 500 and faults.append(reply.url))
    page.goto(launch_url)
    yield page
    page.context.close()
    assert faults == []


@pytest.fixture
def signet(signet):
    """Nothing reaches the graph but what a test sends, or dreams."""
    signet.configure("dreaming.background", False)
    return signet


def click(within, name):
    """A button or a link that leads to another page, once that has loaded."""
    page, roles = getattr(within, "page", within), ("button", "link")
    button, link = (within.get_by_role(role, name=name, exact=True) for role in roles)
    with page.expect_navigation():
        button.or_(link).click()


def press(page, key):
    """A key that leads to another page, once that listens to the next one."""
    with page.expect_navigation():
        page.keyboard.press(key)


def rows(page, text=None):
    return page.locator(".rows > li", has_text=text)
