"""A save that lands while Signet is writing the same file is not lost."""

import os
import time

import pytest

from signet_sync.errors import SyncError
from signet_sync.harnesses.block import read_block, users_text, write_block
from signet_sync.harnesses.textfile import Plan


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "CLAUDE.md"
    path.write_text("Old rules.\n")
    return path


@pytest.fixture
def meanwhile(monkeypatch):
    """Has another program act at Signet's next call of a slow function."""

    def arrange(module, name, act):
        real = getattr(module, name)

        def once(argument):
            monkeypatch.setattr(module, name, real)
            act()

        monkeypatch.setattr(module, name, once)

    return arrange


def test_a_block_joins_what_was_saved_while_it_was_written(path, meanwhile):
    meanwhile(os, "fsync", lambda: path.write_text("New rules.\n"))
    assert write_block(path, "Use tabs.")
    assert users_text(path).strip() == "New rules." and read_block(path).text == "Use tabs."
    assert list(path.parent.iterdir()) == [path]


def test_an_editor_that_has_emptied_the_file_gets_to_finish(path, meanwhile):
    with path.open("wb", buffering=0) as editor:
        meanwhile(time, "sleep", lambda: editor.write(b"New rules.\n"))
        write_block(path, "Use tabs.")
    assert users_text(path).strip() == "New rules." and read_block(path).text == "Use tabs."


def test_a_late_edit_inside_the_block_is_handed_over(path, meanwhile):
    write_block(path, "Use tabs.")
    meanwhile(os, "fsync", lambda: path.write_text(path.read_text().replace("tabs", "both")))
    edits = []
    write_block(path, "Use spaces.", edits.append)
    assert edits == ["Use both."] and read_block(path).text == "Use spaces."


def test_a_file_that_never_rests_is_left_alone(path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: path.write_text(path.read_text() + "More.\n"))
    with pytest.raises(SyncError, match="keeps changing"):
        write_block(path, "Use tabs.")
    assert path.read_text().startswith("Old rules.\nMore.\n") and read_block(path) is None


def test_a_plan_gives_way_to_a_save(path, meanwhile):
    plan = Plan()
    plan.write(path, b"Planned.\n")
    meanwhile(os, "fsync", lambda: path.write_text("New rules.\n"))
    with pytest.raises(SyncError, match="changed just now"):
        plan.apply()
    assert path.read_text() == "New rules.\n"
