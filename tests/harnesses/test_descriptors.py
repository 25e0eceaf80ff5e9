import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_sync.errors import SyncError
from signet_sync.harnesses.descriptor import all_harnesses
from signet_sync.harnesses.hook_io import HookInput, hook_table, read_payload, shape_reply
from signet_sync.harnesses.installation import detect, locate

JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["prompt", "text"]), inner),
    max_leaves=6,
)


def test_all_harnesses_are_described():
    assert {harness.name for harness in all_harnesses()} == {
        *("claude-code", "codex", "gemini-cli", "opencode", "openclaw"),
        *("kimi-code", "hermes", "pi", "oh-my-pi", "forgecode"),
        *("copilot-cli", "cursor", "vscode", "claude-desktop"),
    }


def test_an_unknown_harness_is_refused_with_the_choices():
    with pytest.raises(SyncError, match=r"'emacs'.*claude-code, claude-desktop"):
        locate("emacs")


def test_a_harness_variable_moves_its_files(home, monkeypatch):
    assert locate("claude-code").places["state"] == home / ".claude.json"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "~/work")
    assert locate("claude-code").places["state"] == home / "work/.claude.json"


def test_recorded_places_outlast_the_environment(home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    recorded = locate("opencode").recorded()
    monkeypatch.delenv("XDG_DATA_HOME")
    assert locate("opencode", recorded).transcript_root == home / "data/opencode"


def test_forgecode_uses_its_old_folder_only_if_it_exists(home):
    assert locate("forgecode").folder == home / ".forge"
    (home / "forge").mkdir()
    assert locate("forgecode").folder == home / "forge"


def test_a_harness_is_found_by_its_folder_or_its_command(home, monkeypatch):
    (home / ".codex").mkdir()
    (home / "kimi").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(home))
    assert [found.name for found in detect()] == ["codex", "kimi-code"]


def test_transcripts_are_found_under_a_folder_with_glob_characters(home):
    folder = home / "a [b]"
    (folder / "projects/app").mkdir(parents=True)
    (folder / "projects/app/one.jsonl").touch()
    (folder / "projects/app/notes.md").touch()
    found = locate("claude-code", {"folder": folder}).transcript_files()
    assert found == [folder / "projects/app/one.jsonl"]


def test_a_prompt_sent_as_parts_is_read_as_text():
    payload = {"session_id": "s", "prompt": [{"type": "text", "text": "hi"}, {"type": "image"}]}
    assert read_payload(hook_table("kimi-code"), payload) == HookInput(session="s", prompt="hi")


@given(JSON)
def test_any_payload_reads_as_strings(payload):
    assert all(isinstance(field, str) for field in read_payload(hook_table("codex"), payload))


@given(st.text(min_size=1))
def test_a_reply_carries_its_text_exactly(text):
    reply = json.loads(shape_reply(hook_table("claude-code"), "session-start", text))
    assert reply["hookSpecificOutput"]["additionalContext"] == text


def test_a_reply_fits_the_cap_and_is_given_only_where_the_model_sees_it():
    table = hook_table("kimi-code")
    assert shape_reply(table, "user-prompt-submit", "語" * 9000) == "語" * (table["cap"] // 3)
    assert shape_reply(table, "session-start", "text") == ""
    assert shape_reply(hook_table("../pyproject"), "session-start", "text") == ""


def test_hook_io_imports_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); import signet_sync.harnesses.hook_io;"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "signet_sync\n"


@pytest.mark.parametrize("harness", all_harnesses(), ids=lambda harness: harness.name)
def test_the_documented_version_is_the_one_that_is_installed_for_tests(harness):
    repository = Path(__file__).parents[2]
    version = harness.tried or "not run against the real program"
    assert f"| `{harness.name}` | {version} |" in (repository / "docs/harnesses.md").read_text()
    assert (version in (repository / "scripts/install-harnesses").read_text()) == bool(
        harness.tried
    )
