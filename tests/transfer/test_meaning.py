"""What a file says about its items (never, deleted, expired, a model's guess) is read with them."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_sync.errors import SyncError
from signet_sync.imports.auto_memory import find_auto_memories
from signet_sync.imports.markdown import read_markdown
from signet_sync.imports.memories import read_memories
from signet_sync.imports.rows import Row, Skipped

LONG = "This paragraph goes on. " * 20


def contents(text):
    return [row.fields["content"] for row in read_markdown(text)]


def read(tmp_path, name, content):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return read_memories(tmp_path / name)


def live(rows):
    return [row.fields["content"] for row in rows if isinstance(row, Row)]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    ("heading", "label"),
    [
        ("## Never", "Never"),
        ("## **NEVER** ##", "NEVER"),
        ("##Never", "Never"),
        ("Never\n-----", "Never"),
        ("### Don’ts", "Don’ts"),
        ("## 🚫 Things to avoid", "🚫 Things to avoid"),
        ("## ❌", "Avoid"),
        ("## What NOT to do", "What NOT to do"),
        ("## Anti-patterns", "Anti-patterns"),
        ("## Niemals", "Niemals"),
        ("## 禁止事项", "禁止事项"),
        ("## Never\n### In git", "Never > In git"),
        ("**Don't**", "Don't"),
        ("__Avoid:__", "Avoid"),
        ("*Never*", "Never"),
        ("DO NOT", "DO NOT"),
        ("Never!", "Never"),
        ("Do not:", "Do not"),
        ("Please don't...", "Please don't"),
        ("- Never:", "Never"),
        ("You must never do any of the following.", "You must never do any of the following"),
        ("These are not allowed in\nthis repository:", "These are not allowed in this repository"),
        ("<h2>Never</h2>", "Never"),
        ("<details>\n<summary>Avoid</summary>", "Avoid"),
        ("<never>", "Never"),
        ("Before a release:", "Before a release"),
    ],
)
def test_an_item_keeps_the_heading_that_governs_it(heading, label, gap):
    text = f"# Rules\n- Be brief\n\n{heading}{gap}- Force-push\n- Skip CI\n\n## Style\n- Use tabs\n"

    assert contents(text) == ["Be brief", f"{label}: Force-push", f"{label}: Skip CI", "Use tabs"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Do:\n- Rebase\nDon't:\n- Merge", ["Do: Rebase", "Don't: Merge"]),
        ("**Never**\n1. Merge\n**Git**\n- Rebase", ["Never: Merge", "Rebase"]),
        ("Do not:\n- Merge\n\nWe ship on Monday.", ["Do not: Merge", "We ship on Monday."]),
        ("NEVER\n\nMerge.\n\nSquash.", ["NEVER: Merge.", "NEVER: Squash."]),
        ("## Avoid\nLong functions.", ["Avoid: Long functions."]),
        ("## Never\nIn git:\n- Merge", ["Never > In git: Merge"]),
        (
            "## Never\n**Git**\n- Merge\n\n**CI**\n- Skip",
            ["Never > Git: Merge", "Never > CI: Skip"],
        ),
        ("# Dos and don'ts\n## Do\n- Rebase\n## Don't\n- Merge", ["Rebase", "Don't: Merge"]),
        ("**Never**\n- Merge\n\nEach day:\n- Pull", ["Never: Merge", "Each day: Pull"]),
        ("## Avoid\n- Merge\n\nInstead:\n- Rebase", ["Avoid: Merge", "Instead: Rebase"]),
        ("Never:\nGit:\n- Merge\nCI:\n- Skip", ["Never > Git: Merge", "Never > CI: Skip"]),
        (f"{LONG}Do not:\n- Merge", [f"{LONG}Do not:", "Do not: Merge"]),
        ("## Avoid\nDo not:\n- Merge", ["Do not: Merge"]),
        ("## Don'ts\n- Don't merge", ["Don't merge"]),
        ("- Never:\n  - Merge\n- Rebase", ["Never:\n  - Merge", "Rebase"]),
        ("We do not use Yarn.\n\n- Run pnpm", ["We do not use Yarn.", "Run pnpm"]),
        ("**Never use Yarn**\n\nRun pnpm.", ["**Never use Yarn**", "Run pnpm."]),
        ("<avoid>\n- Merge\n</avoid>\n<git>\n- Rebase\n</git>", ["Avoid: Merge", "Rebase"]),
        ("Run:\n```\nNever:\n- x\n```", ["Run:\n```\nNever:\n- x\n```"]),
        ("---\ntitle: Never\n---\n- Merge", ["Never: Merge"]),
        ("---\ndescription: What to avoid\n---\n- Merge", ["What to avoid: - Merge"]),
    ],
)
def test_a_heading_governs_no_more_than_what_stands_under_it(text, expected):
    assert contents(text) == expected


LINES = ["", "## Never", "## Git", "Avoid:", "**Do**", "Notes", "<b>No</b>", "<x>", "Some words."]


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from([*LINES, "- item", "1. item"]), max_size=12))
def test_no_item_is_lost_or_doubled_whatever_stands_around_it(lines):
    assert "".join(contents("\n".join(lines))).count("item") == "".join(lines).count("item")


@pytest.mark.parametrize(
    "mark",
    [
        {"state": "deleted"},
        {"Status": "Archived"},
        {"metadata": {"status": "expired"}},
        {"is_deleted": 1},
        {"archived": "TRUE"},
        {"deletedAt": "2026-05-03T10:00:00Z"},
        {"superseded_by": "m7"},
        {"is_active": False},
    ],
)
def test_a_row_that_was_retired_where_it_came_from_is_skipped(tmp_path, mark):
    unset = {"deleted": "no", "is_archived": 0, "deleted_at": "0001-01-01T00:00:00Z"}
    restored = {"state": "active", "archived_at": "2026-01-01"}
    rows = [{"text": "Gone", **mark}, {"text": "Here", **unset}, {"text": "Back", **restored}]

    gone, *others = read(tmp_path, "m.json", rows)

    assert isinstance(gone, Skipped) and live(others) == ["Here", "Back"]


def test_a_table_s_state_expiry_and_category_count_too(tmp_path):
    table = (
        "memory,status,Expiration Date,category\n"
        "Old,deleted,,\nOn call,,2025-07-28,\nForce-push,,never,Don'ts\n"
    )
    gone, on_call, rule = read(tmp_path, "m.csv", table)

    assert (gone.cause, on_call.fields["valid_until"]) == ("deleted", "2025-07-28")
    assert rule.fields == {"content": "Don'ts: Force-push", "type": "Don'ts"}


@pytest.mark.parametrize(
    "table",
    [
        "summary,type\nDeploys run at noon,fact\nRound half up,rule\n",
        "summary;kind;reach\nUse tabs;note;project\nBe brief;habit;global\n",
        "what,type,scope\n,fact,project\nBe brief,habit,global\n",
        "Staging deploys from the release branch,fact\nRound half up,habit\n",
        "Use tabs,fact\nBe brief,rule\n",
        "1,note,Use tabs\n2,habit,Be brief\n",
        "summary\nUse tabs\nnote\nBe brief\n",
    ],
)
def test_a_data_row_is_never_taken_for_the_header(tmp_path, table):
    with pytest.raises(SyncError, match="no header row with a column for the text"):
        read(tmp_path, "m.csv", table)


@pytest.mark.parametrize("above", ["", "My notes\n", "Exported by,Sam\n", "Date,2026-01-01\n\n"])
def test_a_real_header_is_found_under_a_title_and_above_rows_that_resemble_it(tmp_path, above):
    rows = read(tmp_path, "m.csv", f"{above}fact,type\nUse tabs,note\nBe brief,fact\n")

    assert live(rows) == ["Use tabs", "Be brief"]


def test_claude_mem_s_observations_are_memories_and_its_summaries_are_unverified(tmp_path):
    observation = {
        "project": "shop",
        "text": None,
        "type": "bugfix",
        "title": "Totals were off",
        "subtitle": "Fixed in checkout",
        "narrative": "Each line was rounded.",
        "facts": '["Round once"]',
        "concepts": '["gotcha"]',
        "created_at": "2026-05-01T10:00:00.000Z",
    }
    export = {
        "observations": [observation, {"text": "An old row", "facts": None}],
        "sessions": [{"user_prompt": "Fix it", "status": "completed"}],
        "summaries": [{"request": "Fix totals", "learned": "Cents", "notes": None}],
        "prompts": [{"prompt_text": "Fix it"}],
    }
    first, old, summary, prompt = read(tmp_path, "export.json", export)

    assert first.fields == {
        "content": "Totals were off\nEach line was rounded.\n- Round once",
        "type": "bugfix",
        "tags": ["gotcha"],
        "hints": ["Fixed in checkout"],
        "project": "shop",
        "occurred_at": "2026-05-01T10:00:00+00:00",
    }
    assert live([old, summary]) == ["An old row", "Request: Fix totals\nLearned: Cents"]
    assert (first.unverified, summary.unverified, type(prompt)) == (False, True, Skipped)


def test_engram_s_observations_keep_their_title_scope_and_deletion(tmp_path):
    observations = [
        {"title": "Queue", "content": "We chose NATS", "project": "shop", "scope": "project"},
        {"title": "Style", "content": "Short answers", "project": "shop", "scope": "personal"},
        {"title": "Queue", "content": "We chose SQS", "deleted_at": "2026-05-01 10:00:00"},
    ]
    export = {"sessions": None, "observations": observations, "prompts": None}
    queue, style, gone = read(tmp_path, "engram-export.json", export)

    assert (queue.fields["hints"], queue.fields["project"]) == (["Queue"], "shop")
    assert (queue.fields.get("scope"), style.fields["scope"]) == (None, "global")
    assert isinstance(gone, Skipped)


@pytest.mark.parametrize(
    "export",
    [
        [{"title": "Hosting", "current_node": "a", "mapping": {"a": {}}}],
        [{"name": "Hosting", "description": "A chat", "chat_messages": []}],
        [{"session_key": "s1", "messages": [{"role": "user", "content": "Hello"}]}],
    ],
)
def test_conversations_are_sent_to_the_command_that_reads_them(tmp_path, export):
    (tmp_path / "conversations.json").write_text(json.dumps(export))
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(tmp_path / "conversations.json", "conversations.json")

    for path in (tmp_path / "conversations.json", tmp_path / "export.zip", tmp_path):
        with pytest.raises(SyncError, match="signet import transcripts"):
            read_memories(path)


def test_an_auto_memory_folder_is_traced_to_its_project(tmp_path):
    (present := tmp_path / "my_code" / "web.app").mkdir(parents=True)
    slug = "".join(each if each.isalnum() else "-" for each in str(present))
    for name in (slug, "-gone-shop-api", "-gone-unknown"):
        (tmp_path / "projects" / name / "memory").mkdir(parents=True)
        (tmp_path / "projects" / name / "memory" / "MEMORY.md").write_text("- A note")
    (tmp_path / "projects" / "-gone-shop-api" / "s.jsonl").write_text(
        '{"type": "summary"}\n{"cwd": "/gone/shop-api/src"}\n'
    )

    found = {each.folder.parent.name: each for each in find_auto_memories(tmp_path / "projects")}

    assert found[slug].project == present
    assert str(found["-gone-shop-api"].project) == "/gone/shop-api"
    assert found["-gone-unknown"].project is None
