"""Live capture. Hooks and the watcher only add to the backlog; one job works it off."""

from datetime import UTC, datetime
from pathlib import Path

from signet_mcp.capture.backlog import Backlog, Handover, Reading, Survey
from signet_mcp.capture.sessions import conversation_id
from signet_mcp.capture.tailing import Tail, files_of, signature_of
from signet_mcp.capture.watching import Watching
from signet_mcp.errors import SignetError
from signet_mcp.leader.log import explain, log
from signet_mcp.operation import Call
from signet_mcp.runtime import Runtime
from signet_mcp.text import storable
from signet_store.captures import Captures, Conversation, Transcript
from signet_store.errors import StoreError
from signet_sync.harnesses.descriptor import harness_named
from signet_sync.harnesses.installation import locate
from signet_sync.transcripts.databases import is_database

# A session's file may grow this large on boilerplate before anything is said in it.
PREAMBLE_BYTES = 1024 * 1024


def hand_over(call: Call, harness: str, session_key: str, transcript: str, *, read: bool) -> None:
    """Queue a session and return. Without `read`, only note its agent and folder for later."""
    cwd = call.caller.cwd
    path = Path(cwd, transcript) if transcript and "\0" not in cwd + transcript else None
    name = harness_named(harness).name
    handover = Handover(name, session_key, call.caller.agent, cwd, path, read)
    call.runtime.shared(Backlog).add(handover, urgent=True)


def wait_until_captured(runtime: Runtime, seconds: float) -> None:
    """Give what is queued a moment to be stored. Do not hold the store's lock."""
    if not runtime.settings.frozen:
        runtime.shared(Watching).follow_settings()
        runtime.shared(Backlog).wait_until_empty(seconds)


def capture_next(runtime: Runtime) -> bool:
    backlog = runtime.shared(Backlog)
    runtime.shared(Watching).follow_settings()
    if (task := backlog.take()) is None:
        return False
    try:
        backlog.make_way()
        if isinstance(task, Handover):
            _accept(runtime, task)
        elif isinstance(task, Survey):
            _survey(runtime, task.harness)
        elif _read(runtime, task):
            backlog.add(task)
    except (SignetError, StoreError):  # Memory is frozen or the store is failing: lose nothing.
        backlog.add(task, urgent=isinstance(task, Handover))
        raise
    finally:
        backlog.done()
    return True


def _accept(runtime: Runtime, handover: Handover) -> None:
    captures = Captures(runtime.store.database)
    conversation = conversation_id(handover.harness, handover.session_key)
    with runtime.store.transaction():
        known = captures.conversation(conversation)
        if known is None or known.state == "passed":
            cwd = handover.cwd and storable(handover.cwd)
            announced = Conversation(conversation, "announced", handover.agent, cwd)
            captures.save_conversation(announced)
        if known and known.state == "passed":  # It has been resumed, so it is history no longer.
            for path in _transcripts_of(runtime, handover):
                captures.save_transcript(Transcript(storable(path.resolve()), handover.harness))
    if handover.read:
        paths = _transcripts_of(runtime, handover)
        readings = (Reading(handover.harness, path, handed_over=True) for path in paths)
        runtime.shared(Backlog).add(*readings, urgent=True)


def _transcripts_of(runtime: Runtime, handover: Handover) -> list[Path]:
    if handover.transcript and handover.transcript.exists():
        return [handover.transcript]
    installation = locate(handover.harness, runtime.settings.harnesses.get(handover.harness))
    return [
        path
        for path in installation.transcript_files()
        if handover.session_key in str(path.relative_to(installation.transcript_root))
        or (not path.suffix.startswith(".json") and is_database(path))
    ]


def _survey(runtime: Runtime, harness: str) -> None:
    if (connection := runtime.shared(Watching).connected.get(harness)) is None:
        return
    signatures = Captures(runtime.store.database).signatures(harness)
    changed = [
        Reading(harness, path)
        for path in connection.installation.transcript_files()
        if _was_written_since(path, connection.since)
        and signatures.get(str(path.resolve())) != signature_of(path)
    ]
    runtime.shared(Backlog).add(*changed)


def _was_written_since(path: Path, since: datetime | None) -> bool:
    return since is not None and any(time >= since.timestamp() for _, time in files_of(path))


def _read(runtime: Runtime, reading: Reading) -> bool:
    """Returns whether the file has more. A fault in one file is recorded, and stops no other."""
    captures, path = Captures(runtime.store.database), reading.path.resolve()
    connection = runtime.shared(Watching).connected.get(reading.harness)
    since = connection.since if connection else None
    if not (files_of(path) if reading.handed_over else _was_written_since(path, since)):
        return False
    if (name := storable(path)) != str(path):
        problem = f"{name} was skipped, since its name is not UTF-8. Rename it."
        now = datetime.now(UTC)
        captures.save_transcript(Transcript(name, reading.harness, problem=problem, read_at=now))
        return False
    transcript = captures.transcript(str(path)) or Transcript(str(path), reading.harness)
    if transcript.signature == signature_of(path) and (transcript.turns or not reading.handed_over):
        return False
    more, problem_before = False, transcript.problem
    try:
        more = Tail(runtime, transcript, since).read_slice()
    except (SignetError, StoreError):
        raise
    except Exception as error:
        transcript.problem = explain(error)
    if not (more or transcript.turns or transcript.problem) and _should_have_turns(reading):
        transcript.problem = f"{path} holds no conversation that Signet can read."
    if transcript.problem and transcript.problem != problem_before:
        log.warning("capture: %s", transcript.problem)
    transcript.read_at = datetime.now(UTC)
    captures.save_transcript(transcript)
    return more


def _should_have_turns(reading: Reading) -> bool:
    return reading.handed_over or any(size > PREAMBLE_BYTES for size, _ in files_of(reading.path))
