"""scripts/install and scripts/uninstall, in a home of their own."""

import os
import subprocess
import sys

import pytest

PROFILE = "alias ll='ls -l'\n"


@pytest.fixture
def script(checkout, home):
    def script(name, *arguments, **environment):
        return subprocess.run(
            [checkout / "scripts" / name, *arguments],
            env=os.environ | {"SHELL": "/bin/sh", "PYTHON": sys.executable} | environment,
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    return script


def in_a_new_terminal(command):
    terminal = ["sh", "-c", f'PATH=/usr/bin:/bin; . "$HOME/.profile"; cd; {command}']
    return subprocess.run(terminal, capture_output=True, text=True)


def test_install_sets_up_and_uninstall_leaves_only_the_memory(
    script, home, make_venv, signet, real_model
):
    programs = make_venv(home / ".local/share/signet-mcp/venv")
    (home / ".profile").write_text(PROFILE)
    for _ in range(2):
        installed = script("install", "--yes", PIP_NO_DEPS="1")
        assert installed.returncode == 0, installed.stderr
    assert "another found it" in installed.stdout
    assert (home / ".profile").read_text().count(".local/bin") == 1
    assert list(programs.parent.rglob("signet_mcp/server/__pycache__/sdk.*.pyc"))
    assert in_a_new_terminal("signet remember --scope global 'Tabs, not spaces'").returncode == 0

    removed = script("uninstall")
    assert removed.returncode == 0, removed.stderr
    assert not programs.exists()
    assert not (home / ".local/bin/signet").is_symlink()
    assert (home / ".profile").read_text() == PROFILE
    assert signet.json("recall", "tabs")["hits"][0]["content"] == "Tabs, not spaces"


def test_another_program_named_signet_is_neither_replaced_nor_removed(script, home):
    other = home / ".local/bin/signet"
    other.parent.mkdir(parents=True)
    other.write_text("another program")
    refused = script("install")
    assert (refused.returncode, "another installation" in refused.stderr) == (1, True)
    assert script("uninstall").returncode == 0
    assert other.read_text() == "another program"


def test_a_missing_compiler_is_reported_with_how_to_get_one(script, home, tmp_path):
    for name in "c++", "g++":
        (tmp_path / name).write_text("#!/bin/sh\nexit 127\n")
        (tmp_path / name).chmod(0o755)
    refused = script("install", PATH=f"{tmp_path}:/usr/bin:/bin")
    [line] = refused.stderr.splitlines()
    assert refused.returncode == 1
    assert "needs a C++ compiler" in line
    assert "apt install g++" in line or "xcode-select" in line
    assert not (home / ".local").exists()


def test_a_missing_python_is_reported(script):
    refused = script("install", PYTHON="no-such-python")
    assert (refused.returncode, "Python 3.11 or newer" in refused.stderr) == (1, True)
