"""Any text gives a result or a clear error. Other parsers are fuzzed beside their own tests."""

import json
import socket
import subprocess
import time
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from signet_mcp.core.projects import place_of, remote_urls
from signet_mcp.errors import SignetError
from signet_mcp.features.context.memory_text import notes_in
from signet_mcp.features.transfer.import_client import import_file
from signet_mcp.features.transfer.log_lines import encode, read_log
from signet_mcp.settings_file import SettingsFile
from signet_mcp.transport import frames
from signet_sync.errors import SyncError
from signet_sync.front_matter import split_front_matter
from signet_sync.sources.formats import read_html, read_markdown, read_text
from tests.support.fuzzing import made_of

many = settings(max_examples=200)
values = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(st.text(max_size=5), values, max_size=3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers")


def received(data):
    sender, receiver = socket.socketpair()
    with sender, receiver:
        sender.sendall(data)
        sender.shutdown(socket.SHUT_WR)
        return frames.receive(receiver, time.monotonic() + 60)


@given(objects, st.data())
def test_a_frame_arrives_whole_or_is_known_to_be_cut(frame, data):
    sent = frames.encode(frame)
    assert received(sent) == frame
    with pytest.raises(ConnectionError):
        received(sent[: data.draw(st.integers(0, len(sent) - 1))])


@given(objects, st.text())
@example({"text": "\x85\u2028\x9b"}, "[" * 5000)
def test_a_log_record_is_one_line_and_outlives_any_neighbour(record, junk):
    assert len(encode(record).splitlines()) == 1
    assert list(read_log([junk, encode(record)]))[-1].fields == record


GIT_PIECES = ['[remote "origin"]', '[Remote "b"]', "[core]", "\n", "\n\t", "url = ", "URL=", " "]
GIT_PIECES += ["git@h:a/b", "https://h/a", '"', " ; c", "#", "[", "\0", "\\\\", "loop", "~"]


@many
@given(made_of(*GIT_PIECES), made_of(".", "/", "\0", "\n", "loop"))
def test_any_git_files_name_a_project(folder, config, common):
    (git := folder / ".git").mkdir(exist_ok=True)
    with suppress(FileExistsError):
        (folder / "loop").symlink_to("loop")
    for name, text in {"HEAD": "ref", "config": config, "commondir": common[:3]}.items():
        (git / name).write_text(text)

    assert place_of(folder).aliases[-1].startswith("folder:")


@pytest.mark.parametrize(
    "config",
    [
        '[remote "origin"]\n\turl = https://h/a.git ; mirror\n',
        '\ufeff[Remote "origin"] URL = "git@h:a#b"\r\n',
        '[remote "origin"]\n# url = old\n\tfetch = +refs/[ab]*\n\turl=ssh://[::1]/a\n\turl = two\n',
        '[remote "origin"]\n\tpushurl = no\n[submodule "x"]\n\turl = no\n',
    ],
)
def test_a_remote_is_read_as_git_reads_it(folder, config):
    (path := folder / "config").write_text(config)
    asked = ["git", "config", "--file", path, "--get-all", "remote.origin.url"]
    by_git = subprocess.run(asked, capture_output=True, text=True, cwd="/").stdout.splitlines()

    assert list(remote_urls(config).values()) == by_git[:1]


YAML_PIECES = ["a: ", "tags: ", "\n", "  ", "- ", "[", "]", "{", "}", "&x ", "*x", "? ", ", ", "b"]
YAML_PIECES += ["!!binary ", '"', "\\U99999999", "<<: ", "|", "%YAML 9.9"]


@many
@given(made_of(*YAML_PIECES))
@example('a: "\\U99999999"')
@example("a: &x [*x]")
def test_any_front_matter_gives_plain_fields(yaml):
    fields, lines = split_front_matter(f"---\n{yaml}\n---\nBody")

    assert json.loads(json.dumps(fields)) == fields
    assert lines in (0, yaml.count("\n") + 3)


MARKUP = ["<p>", "</p>", "<h1>", "<nav>", "</nav>", "<title>", "<![", "<!--", "-->", "<", ">", "&#"]
MARKUP += ["\n", "# ", "---\n", "```", "- ", "  ", "|", "word", "9" * 5000, "<private>", "\r", "é"]


@many
@given(made_of(*MARKUP))
def test_any_markup_gives_chunks_and_notes_or_a_clear_error(text):
    for reader in (read_text, read_markdown, read_html):
        with suppress(SyncError):
            assert all(chunk.text for chunk in reader(text.encode()).chunks)
    assert all(note.text in text or "\n" in note.text or "<!--" in text for note in notes_in(text))


@pytest.mark.parametrize(
    "page",
    [
        "<html><head><title>T</title><meta charset=utf-8><body><p>One<p>Two &amp; three",
        "<TITLE>T</TITLE><![if gte mso 9]><P>One</P><![endif]><![x]><div>Two &#38;<br>three</div>",
        "<title>T</title><div><nav>menu</div>One<p><private>a</p>b</private><p>Two & three",
        "<title>T</title><svg><title>icon</title></svg><li>One<li>Two &amp; three<!-- cut",
    ],
)
def test_a_page_reads_as_a_browser_shows_it(page):
    document = read_html(page.encode())

    assert (document.title, [c.text for c in document.chunks]) == ("T", ["One\n\nTwo & three"])


TOML_PIECES = ["[leader]\n", "[[server]]\n", "frozen = ", "leader.", "idle_exit_seconds = ", "\n"]
TOML_PIECES += ["tools = ", "leader = ", "true\n", "nan\n", "1\n", "9" * 5000, "[", "]", "{}", "#"]


@many
@given(made_of(*TOML_PIECES))
def test_any_settings_are_edited_correctly_or_left_alone(folder, text):
    (path := folder / "signet.toml").write_text(text)
    try:
        SettingsFile(path).set_from_text("leader.idle_exit_seconds", "7")
    except SignetError:
        assert path.read_text() == text
    else:
        with suppress(SignetError):  # For a fault under another key.
            assert SettingsFile(path).read().leader.idle_exit_seconds == 7


def test_an_export_is_never_taken_for_plain_memories(signet, agent, home):
    agent.store("The port is 9443", supersedes=agent.store("The port is 8443"))
    header, *records = signet.run("export").stdout.splitlines()

    def imported(text):
        (path := home / "log.jsonl").write_text(text)
        return import_file(agent.leader, path, {}, None, True, lambda _: None).result

    for text in ("\r".join([header, *records]), "\n".join(["# Mine", header, *records])):
        assert (imported(text)["duplicate"], imported(text)["imported"]) == (2, 0)
    for text in ("\n".join(records), f"[{','.join([header, *records])}]"):
        with pytest.raises(SyncError, match="lost its header"):
            imported(text)
