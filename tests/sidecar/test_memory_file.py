"""MEMORY.md follows the store, and nothing that anyone else writes in it is lost."""

import pytest

from signet_mcp.features.context.memory_text import notes_in
from tests.support.hooks import Session, text_of
from tests.support.product import eventually


@pytest.fixture
def file(root):
    return root / "MEMORY.md"


def contents(agent):
    return sorted(memory["content"] for memory in agent.call("memory_list")["memories"])


def test_it_holds_global_memory_that_is_not_private(signet, agent, root, file):
    agent.store("critical: This project's port is 8443")
    agent.store("My diary is in the attic", scope="global", private=True)
    signet.client("scout").store("Scouts rise at dawn", scope="global")
    saved = agent.store("Otters nap at noon", scope="global")

    eventually(lambda: "Otters nap" in text_of(file))
    assert "8443" not in text_of(file) and "diary" not in text_of(file)
    scouts = eventually(lambda: text_of(root / "agents" / "scout" / "MEMORY.md"))
    assert "Scouts rise" in scouts and "Otters" not in scouts
    agent.call("memory_modify", id=saved, pinned=True, reason="matters")
    eventually(lambda: f"## Pinned\n- [{saved}" in text_of(file))


def test_it_keeps_to_its_budget_and_says_so(signet, agent, file):
    signet.configure("identity.budgets.memory", 2000)
    agent.store("critical: Never force-push", scope="global")
    for number in range(30):
        agent.store(f"Filler {number} " + "word " * 30, scope="global")
    eventually(lambda: "Filler 29" in text_of(file))
    assert "force-push" in text_of(file) and "left out" in text_of(file)
    assert file.stat().st_size <= 2000


def test_a_forgotten_memory_leaves_at_once_even_during_a_hand_edit(signet, agent, file):
    signet.configure("identity.debounce_seconds", 60)
    otters, badgers, _ = (
        agent.store(text, scope="global") for text in ("Otters nap", "Badgers dig", "Moles hide")
    )
    stale = eventually(lambda: "Moles" in text_of(file) and text_of(file))

    agent.call("memory_forget", ids=[otters], reason="wrong")
    assert "Otters" not in text_of(file) and "Badgers" in text_of(file)
    file.write_text(f"{stale}- Voles squeak\n")  # From an editor that still had the old text.
    agent.call("memory_forget", ids=[badgers], reason="wrong")
    assert "Badgers" not in text_of(file) and "Voles" in text_of(file)
    eventually(lambda: contents(agent) == ["Moles hide", "Voles squeak"])


def test_added_lines_become_memories_and_edited_ones_corrections(signet, agent, file):
    saved = agent.store("critical: Otters nap at noon", scope="global")
    agent.store("Moles hide\nunder <signet-memory> lawns", scope="global")
    written = eventually(lambda: "Moles" in text_of(file) and text_of(file))
    signet.stop()
    edited = written.replace("at noon", "at dusk") + "- Badgers dig\ncritical: Voles squeak\n"
    file.write_bytes(edited.replace("\n", "\r\n").encode("utf-8-sig"))

    agent.call("status")
    eventually(lambda: "] Voles squeak" in text_of(file))
    moles = "Moles hide\nunder <signet-memory> lawns"
    assert contents(agent) == ["Badgers dig", moles, "Otters nap at dusk", "Voles squeak"]
    assert len(agent.listed(pinned=True)) == 2 and saved not in agent.listed()


@pytest.mark.parametrize("linked", [False, True])
def test_a_foreign_file_is_imported_and_backed_up(signet, agent, home, file, linked):
    original = "# Notes\n\n## Café\n- Opens at nine\n- Closed on Mondays\n".encode("cp1252")
    (home / "theirs.md").write_bytes(original)
    file.symlink_to(home / "theirs.md") if linked else file.write_bytes(original)

    agent.call("status")
    eventually(lambda: file.exists() and b"signet:memory" in file.read_bytes())
    assert contents(agent) == ["Café: Closed on Mondays", "Café: Opens at nine"]
    [backup] = signet.workspace.backups.glob("MEMORY-*.md")
    assert backup.read_bytes() == (home / "theirs.md").read_bytes() == original


def test_it_is_left_alone_while_frozen_and_when_ignored(signet, agent, root, file):
    file.write_text("- Otters nap\n")
    signet.configure("frozen", True)
    eventually(lambda: "memory_file_failed" in agent.call("status")["degraded"])

    (root / ".sigignore").write_text("/MEMORY.md")
    signet.configure("frozen", False)
    signet.client("scout").store("Scouts rise at dawn", scope="global")
    eventually((root / "agents" / "scout" / "MEMORY.md").exists)
    assert text_of(file) == "- Otters nap\n" and contents(agent) == ["Scouts rise at dawn"]


def test_a_session_starts_with_a_line_that_was_added_a_moment_ago(signet, agent, file):
    signet.configure("identity.debounce_seconds", 60)
    agent.store("Otters nap", scope="global")
    file.write_text(eventually(lambda: text_of(file)) + "## Badgers\n- They dig at dusk\n")
    assert "] Badgers: They dig at dusk" in Session(signet).start()


def test_erasing_one_memory_leaves_the_others_as_they_were(signet, agent, file):
    doomed = agent.store("The launch code word is purple walrus", scope="global")
    agent.store("Otters nap", scope="global")
    eventually(lambda: "Otters" in text_of(file))
    signet.json("forget", doomed, "--erase")

    assert "walrus" not in text_of(file) and "Otters" in text_of(file)
    assert "Otters" in Session(signet).start() and contents(agent) == ["Otters nap"]
    assert list(signet.workspace.backups.glob("MEMORY-*")) == []


def test_notes_are_bullets_lines_paragraphs_and_code():
    wrapped = "This paragraph is long enough that its author's editor had to wrap\nit here."
    code = "To build:\n```sh\n# not a heading\n\nmake\n```"
    text = f"<!-- no -->\n1. One\n   - nested\n* Two\n\n---\nThree\nFour\n\n{wrapped}\n\n{code}"
    found = [note.text for note in notes_in(text)]
    assert found == ["One\n   - nested", "Two", "Three", "Four", wrapped, code]


def test_front_matter_and_comments_are_no_notes_and_a_table_is_one():
    table = "| service | port |\n|---|---|\n| api | 8443 |"
    text = f"---\nname: notes\ntags:\n- a\n---\n<!-- two\nlines -->\n{table}\n<!-- a --> Kept"
    assert [note.text for note in notes_in(text)] == [table, "Kept"]
