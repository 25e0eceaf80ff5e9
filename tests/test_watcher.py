import errno
import queue
import shutil

import pytest
from watchdog.events import EventsLostEvent
from watchdog.observers import Observer

from signet_sync.watcher import Watcher


@pytest.fixture
def watcher():
    watcher = Watcher()
    yield watcher
    watcher.close()


def follow(watcher, *paths, debounce=0.05, **options):
    calls = queue.Queue()
    watcher.watch(paths, calls.put, debounce=debounce, **options)
    return calls


def wait_for(calls, *paths):
    """Return everything that was reported up to and including one of the paths."""
    seen = set()
    while not seen & set(paths):
        seen |= calls.get(timeout=20)
    return seen


def test_a_burst_of_writes_gives_one_call(watcher, tmp_path):
    calls = follow(watcher, tmp_path, debounce=1)
    for name in "aab":
        (tmp_path / name).write_text(name)
    assert calls.get(timeout=20) == {tmp_path / "a", tmp_path / "b"}


def test_a_save_by_rename_is_seen_each_time_and_its_neighbours_are_not(watcher, tmp_path):
    file = tmp_path / "AGENTS.md"
    calls = follow(watcher, file)
    for text in ("one", "two"):
        (tmp_path / "swap").write_text(text)
        (tmp_path / "swap").replace(file)
        assert calls.get(timeout=20) == {file}


def test_reading_a_file_is_no_change(watcher, tmp_path):
    (tmp_path / "read").write_text("text")
    calls = follow(watcher, tmp_path)
    (tmp_path / "read").read_text()
    (tmp_path / "written").write_text("text")
    assert wait_for(calls, tmp_path / "written") == {tmp_path / "written"}


def test_a_folder_is_followed_before_it_exists_and_after_it_is_made_again(watcher, tmp_path):
    folder = tmp_path / "a" / "b" / "sessions"
    calls = follow(watcher, folder, recursive=True)
    for name in ("first", "second"):
        file = folder / "day" / name
        file.parent.mkdir(parents=True)
        wait_for(calls, folder, file.parent)
        # A write that beats the new watch is reported as its folder; a later one, by name.
        while file not in calls_after_writing(calls, file):
            pass
        shutil.rmtree(tmp_path / "a")
        wait_for(calls, file, folder)


def calls_after_writing(calls, file):
    file.write_text("text")
    return calls.get(timeout=20)


def test_an_edit_behind_a_link_is_reported_under_the_links_name(watcher, tmp_path):
    (tmp_path / "dotfiles").mkdir()
    real, link = tmp_path / "dotfiles" / "agents.md", tmp_path / "AGENTS.md"
    real.write_text("one")
    link.symlink_to(real)
    calls = follow(watcher, link)
    real.write_text("two")
    assert calls.get(timeout=20) == {link}


def test_lost_events_report_the_whole_target(watcher, tmp_path):
    (tmp_path / "file").touch()
    calls = follow(watcher, tmp_path / "file")
    watcher.dispatch(EventsLostEvent(str(tmp_path)))
    assert calls.get(timeout=20) == {tmp_path / "file"}


def test_a_failing_callback_is_logged_and_called_again(watcher, tmp_path, caplog):
    calls = queue.Queue()

    def fail(changed):
        calls.put(changed)
        raise RuntimeError("broken")

    watcher.watch([tmp_path], fail, debounce=0.05)
    for name in "ab":
        (tmp_path / name).touch()
        wait_for(calls, tmp_path / name)
    assert "broken" in caplog.text


def test_an_ended_watch_is_silent_while_another_on_the_same_folder_goes_on(watcher, tmp_path):
    ended = queue.Queue()
    watch = watcher.watch([tmp_path], ended.put, debounce=0)
    calls = follow(watcher, tmp_path)
    watcher.unwatch(watch)
    (tmp_path / "a").touch()
    wait_for(calls, tmp_path / "a")
    assert ended.empty()


def test_it_polls_once_the_system_has_no_watches_left(tmp_path):
    class Exhausted(Observer):
        def schedule(self, *arguments, **options):
            raise OSError(errno.ENOSPC, "inotify watch limit reached")

    watcher = Watcher(Exhausted)
    try:
        calls = follow(watcher, tmp_path / "file")
        (tmp_path / "file").touch()
        assert calls.get(timeout=20) == {tmp_path / "file"}
    finally:
        watcher.close()


@pytest.fixture
def without_events():
    class Silent(Watcher):
        def dispatch(self, event):
            pass

    watcher = Silent(survey_seconds=0.1)
    yield watcher
    watcher.close()


def test_the_survey_finds_a_new_folder_an_open_files_growth_and_a_deletion(
    without_events, tmp_path
):
    root = tmp_path / "harness" / "sessions"
    calls = follow(without_events, root, recursive=True)
    (file := root / "day" / "rollout.jsonl").parent.mkdir(parents=True)
    with file.open("a", buffering=1) as writer:
        wait_for(calls, file)
        fall_quiet(calls)
        writer.write("a turn\n")
        assert calls.get(timeout=20) == {file}
    fall_quiet(calls)
    file.unlink()
    assert calls.get(timeout=20) == {file.parent}


def test_the_survey_reports_a_file_that_goes_and_not_one_that_stays(without_events, tmp_path):
    for name in ("goes", "stays"):
        (tmp_path / name).touch()
    calls = follow(without_events, tmp_path / "goes", tmp_path / "stays")
    fall_quiet(calls)
    (tmp_path / "goes").unlink()
    assert calls.get(timeout=20) == {tmp_path / "goes"}


def fall_quiet(calls):
    """A survey that reported unchanged files would keep an idle leader alive."""
    with pytest.raises(queue.Empty):
        for _ in range(5):
            calls.get(timeout=1.5)
