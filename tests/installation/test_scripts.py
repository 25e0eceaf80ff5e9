"""scripts/install and scripts/uninstall, in a home of their own."""

import os
import subprocess
import sys
import venv

import pytest

from signet_mcp import __version__
from tests.conftest import REPOSITORY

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
    for opening in "Installing Signet", f"Upgrading Signet {__version__} ":
        installed = script("install", "--yes", PIP_NO_DEPS="1")
        assert installed.returncode == 0, installed.stderr
        assert installed.stdout.startswith(opening)
    assert "another found it" in installed.stdout
    assert (home / ".profile").read_text().count(".local/bin") == 1
    assert list(programs.parent.rglob("signet_mcp/server/__pycache__/session.*.pyc"))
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


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def in_common(command, **environment):
    return subprocess.run(
        ["bash", "-euc", f'source "{REPOSITORY}/scripts/common.sh"; {command}'],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(("compiler", "advice"), [(127, "C++ compiler"), (0, "hnswlib-build.log")])
def test_an_install_goes_on_if_hnswlib_cannot_be_built(tmp_path, compiler, advice):
    venv.create(tmp_path / "venv", symlinks=True)  # With no pip, so any build fails.
    for name in "c++", "g++":
        program(tmp_path / name, f"exit {compiler}")
    done = in_common(f"add_hnswlib {tmp_path}/venv", PATH=f"{tmp_path}:/usr/bin:/bin")
    [line] = done.stdout.splitlines()
    assert done.returncode == 0
    assert "works without hnswlib" in line and advice in line


@pytest.mark.parametrize(
    ("system", "release", "machine", "chosen"),
    [
        ("Linux", "", "x86_64", "python3.14"),
        ("Darwin", "14.0", "arm64", "python3.14"),
        ("Darwin", "15.1", "x86_64", "python3.13"),
        ("Darwin", "13.6", "arm64", "python3.13"),
        ("Darwin", "12.7", "x86_64", "python3.12"),
    ],
)
def test_the_newest_python_that_has_wheels_is_chosen(tmp_path, system, release, machine, chosen):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, platform, sys\n"
        "sys.version_info = (3, int(os.environ['MINOR']), 0)\n"
        f"platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}\n"
        f"platform.mac_ver = lambda: [{release!r}]\n"
    )
    for name, minor in {"python3": 15, **{f"python3.{n}": n for n in range(11, 15)}}.items():
        program(tmp_path / name, f'MINOR={minor} exec "{sys.executable}" "$@"')
    found = in_common("find_python", PATH=f"{tmp_path}:/usr/bin:/bin", PYTHONPATH=str(tmp_path))
    assert found.stdout.split() == [chosen]


def test_a_missing_python_is_reported(script, home):
    refused = script("install", PYTHON="no-such-python")
    assert (refused.returncode, "Python 3.11 to 3.14" in refused.stderr) == (1, True)
    assert not (home / ".local").exists()
