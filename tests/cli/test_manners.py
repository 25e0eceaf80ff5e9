"""Help, completion, pipes and colour: what a person expects of any command."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.shell_completion import ShellComplete

from signet_mcp.cli.app import signet as root
from signet_mcp.cli.common import progress
from tests.support.product import COMMAND


def commands(command=root, path="signet"):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def examples(command):
    lines = command.help.partition("\b")[2].splitlines()
    return [line[line.index("signet ") :] for line in lines if "signet " in line]


def offered(line):
    *words, typed = line.split(" ")
    items = ShellComplete(root, {}, "signet", "").get_completions(words, typed)
    return [item.value if item.type == "plain" else item.type for item in items]


def test_help_lists_every_command_once_with_the_daily_ones_first(signet):
    listing = signet.run("--help").stdout.partition("Every day:\n")[2]
    listed = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert listed[0] == "recall"
    assert sorted(listed) == sorted(root.commands)


def test_every_command_has_an_example_and_every_option_has_help():
    assert [path for path, command in commands() if not examples(command)] == []
    assert [
        (path, option.name)
        for path, command in commands()
        for option in command.params
        if isinstance(option, click.Option) and not option.help
    ] == []


@pytest.mark.parametrize("example", sorted({e for _, each in commands() for e in examples(each)}))
def test_an_example_is_right_usage(example):
    words, command = shlex.split(example.split(" | ")[0].split(" < ")[0])[1:], root
    while words and words[0] in getattr(command, "commands", {}):
        command = command.commands[words.pop(0)]

    assert command is not root
    command.make_context("signet", words)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("reca", ["recall"]),
        ("remember --pinn", ["--pinned"]),
        ("connect cl", ["claude-code", "claude-desktop"]),
        ("config set leader.id", ["leader.idle_exit_seconds"]),
        ("import memories ", ["file"]),
    ],
)
def test_commands_options_harnesses_settings_and_files_are_completed(line, expected):
    assert offered(line) == expected


def test_bash_completes_through_the_installed_command():
    script = """
        eval "$(_SIGNET_COMPLETE=bash_source signet)"
        COMP_WORDS=(signet disconnect gem) COMP_CWORD=2
        _signet_completion signet && echo "${COMPREPLY[@]}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True) == "gemini-cli\n"


@pytest.mark.parametrize(("shell", "typed"), [("zsh", "1"), ("fish", "reca")])
def test_zsh_and_fish_are_given_a_script_and_answers(signet, shell, typed):
    asked = {"_SIGNET_COMPLETE": f"{shell}_complete", "COMP_WORDS": "signet reca"}

    assert "_signet_completion" in signet.run(env={"_SIGNET_COMPLETE": f"{shell}_source"}).stdout
    assert "recall" in signet.run(env=asked | {"COMP_CWORD": typed}).stdout


def written_to(output, signet, *words):
    options = {"stdout": output, "stderr": subprocess.PIPE, "env": signet.environment()}
    return subprocess.run([COMMAND, *words], text=True, **options)


@pytest.mark.parametrize("words", [("config", "get"), ("export",)])
def test_a_closed_pipe_ends_a_command_quietly(signet, words):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = written_to(pipe, signet, *words)

    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_output_that_cannot_be_written_is_one_line(signet):
    with Path("/dev/full").open("wb") as full:
        done = written_to(full, signet, "config", "get")

    assert done.returncode == 1
    assert ["No space left" in line for line in done.stderr.splitlines()] == [True]


@pytest.mark.parametrize(
    ("variable", "value", "escapes"),
    [("TERM", "xterm", True), ("TERM", "dumb", False), ("NO_COLOR", "1", False)],
)
def test_progress_uses_escape_codes_only_where_they_are_welcome(
    variable, value, escapes, monkeypatch, capsys
):
    monkeypatch.setenv(variable, value)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    with progress() as show:
        show("Working")

    assert ("\x1b" in capsys.readouterr().err) == escapes
