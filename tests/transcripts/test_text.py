import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_sync.transcripts.text import tool_line
from signet_sync.typed_text import without_injections

RECALLED = '<signet-memory source="recall">\n- likes tea\n</signet-memory>'


@pytest.mark.parametrize(
    "injected",
    [
        RECALLED,
        html.escape(RECALLED),
        RECALLED * 3,
        "<!-- signet:begin 1a2b -->\nYou are Ada.\n<!-- signet:end -->",
    ],
)
def test_injected_text_goes_and_the_words_around_it_stay(injected):
    assert without_injections(f"Before {injected}after") == "Before after"


def test_an_injection_cut_short_goes_but_a_mention_of_its_tag_stays():
    assert without_injections("Hello\n<signet-memory>\n- likes te") == "Hello"
    assert without_injections("Why <signet-memory> here?") == "Why <signet-memory> here?"


@given(st.text().filter(lambda text: "signet" not in text))
def test_other_text_is_kept_as_it_is(text):
    assert without_injections(RECALLED + text) == text.strip()


@pytest.mark.parametrize(
    ("tool", "arguments", "line"),
    [
        ("Write", {"content": "x = 1", "file_path": "a.py"}, "Write: a.py"),
        ("Bash", {"command": "cat <<E\nbody\nE"}, "Bash: cat <<E …"),
        ("shell", '{"cmd": "cd signet && ls"}', "shell: cd signet && ls"),
        ("unknown", {"anything": "at all"}, "unknown"),
        ("mcp__signet__memory_forget", {"query": "my address"}, "mcp__signet__memory_forget"),
        ("memory_search", {"query": "my address"}, "memory_search"),
        ("Bash", {"command": "/bin/signet --workspace /w remember 'my address'"}, "Bash"),
        ("exec", "await tools.mcp__signet__memory_store({content: 'my address'})", "exec"),
    ],
)
def test_a_call_is_one_line_and_signets_own_calls_keep_no_argument(tool, arguments, line):
    assert tool_line(tool, arguments) == line


@given(st.integers(0, 300))
def test_a_long_command_is_never_cut_inside_a_word(padding):
    token = "ghp_" + "a1" * 18
    line = tool_line("Bash", {"command": f"{'x' * padding} {token} end"})
    assert len(line) < 220 and ("ghp_" not in line or token in line)
