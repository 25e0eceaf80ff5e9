from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_sync.errors import SyncError
from signet_sync.harnesses.block import Block, read_block, users_text, with_block, write_block
from signet_sync.harnesses.installation import locate
from signet_sync.harnesses.routes import identity_routes

PIECES = [b"\n", b"\r\n", b"# Mine", b" ", b"\xef\xbb\xbf", b"caf\xe9", b"<!-- note -->"]
FILES = st.none() | st.lists(st.sampled_from(PIECES), max_size=6).map(b"".join)
MARKERS = ["<!-- signet:end -->", "<!-- signet:begin abc (x) -->", "<!\0-- signet:end -->"]
TEXTS = st.lists(st.sampled_from([*MARKERS, "\n", "\r", "\u2028", "a"]), max_size=6).map("".join)


@given(FILES, TEXTS, TEXTS)
def test_a_block_is_rewritten_and_removed_without_a_trace(content, first, second):
    path, changed = Path("AGENTS.md"), content
    for text in (f"one{first}", f"two{second}"):
        changed = with_block(changed, text, path)
        assert changed.count(b"<!-- signet:") == 2 and changed.startswith(content or b"")
        assert with_block(changed, text, path) == changed
    assert with_block(changed, "", path) == content


def test_text_on_both_sides_of_the_block_survives(home):
    path = home / "AGENTS.md"
    path.write_text("above")
    write_block(path, "one")
    path.write_text(path.read_text() + "below\n")
    assert write_block(path, "two") and not write_block(path, "two")
    assert read_block(path) == Block("two", edited=False)
    assert users_text(path) == "above\nbelow\n"
    write_block(path, "")
    assert path.read_text() == "above\nbelow\n"


def test_a_hand_edit_is_noticed_but_a_change_of_line_ends_is_not(home):
    path = home / "AGENTS.md"
    write_block(path, "Use tabs.\nBe brief.")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert not read_block(path).edited
    path.write_bytes(path.read_bytes().replace(b"tabs", b"spaces"))
    assert read_block(path) == Block("Use spaces.\nBe brief.", edited=True)


def test_a_block_that_lost_its_end_is_left_alone(home):
    path = home / "AGENTS.md"
    write_block(path, "one")
    broken = path.read_text().replace("<!-- signet:end -->", "My own notes.")
    path.write_text(broken)
    with pytest.raises(SyncError, match="marker missing"):
        write_block(path, "two")
    assert path.read_text() == broken


@pytest.fixture
def sources(home):
    return tuple(made(home / ".agents" / name) for name in ("AGENTS.md", "USER.md"))


def made(path, text="Mine.\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def routes(sources, *names):
    return identity_routes([locate(name) for name in names], sources)


@pytest.mark.parametrize(
    ("name", "existing"), [("pi", ".pi/agent/CLAUDE.md"), ("codex", ".codex/AGENTS.override.md")]
)
def test_the_block_joins_the_file_that_the_harness_really_reads(home, sources, name, existing):
    path = made(home / existing)
    route = routes(sources, name)[name]
    assert route.file == path and path.with_name("AGENTS.md") in route.stale


@pytest.mark.parametrize("name", ["kimi-code", "oh-my-pi"])
def test_a_harness_that_reads_the_workspace_gets_only_the_rest(home, sources, name):
    assert routes(sources, name)[name].sources == sources[1:]
    elsewhere = (made(home / "elsewhere/AGENTS.md"),)
    assert routes(elsewhere, name)[name].sources == elsewhere


def test_opencode_gets_no_block_while_it_reads_claude_codes(home, sources):
    assert routes(sources, "opencode")["opencode"].sources == sources
    both = routes(sources, "opencode", "claude-code")
    assert both["opencode"].sources == () and both["claude-code"].sources == sources
    made(home / ".config/opencode/AGENTS.md")
    assert routes(sources, "opencode", "claude-code")["opencode"].sources == sources


def test_a_file_that_is_imported_already_is_left_out(home, sources):
    made(home / ".claude/CLAUDE.md", "See @~/.agents/AGENTS.md.\n")
    assert routes(sources, "claude-code")["claude-code"].sources == sources[1:]


def test_a_link_to_the_workspace_is_never_written(home, sources):
    (home / ".codex").mkdir()
    (home / ".codex/AGENTS.md").symlink_to(sources[0])
    route = routes(sources, "codex")["codex"]
    assert (route.file, route.sources) == (None, sources[1:])
    assert home / ".codex/AGENTS.md" not in route.stale


def test_two_harnesses_that_share_a_file_share_its_block(home, sources):
    (home / ".codex").mkdir()
    (home / ".codex/AGENTS.md").symlink_to(made(home / ".claude/CLAUDE.md"))
    both = routes(sources, "claude-code", "codex")
    assert both["claude-code"].sources == sources and both["codex"].sources == ()
    assert home / ".codex/AGENTS.md" not in both["codex"].stale
