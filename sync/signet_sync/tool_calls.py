"""What a tool call does and how it ended, in any harness's spelling.

Hooks import this module, so it uses the standard library only.
"""

import json
import re
import shlex
from typing import Any, Literal, NamedTuple

Kind = Literal["command", "edit", "read", "todo", "other"]
Outcome = Literal["ok", "failed", "refused", "interrupted", "blocked", "unknown"]

EXCERPT_CHARACTERS = 1500
_EXCERPT_LINE_CHARACTERS = 300
_CLOSING_LINES = 4
_MOST_CLOSING_LINES = 15  # Where there is room left.

# Tool names, in lower case and without underscores.
_TOOLS: dict[Kind, str] = {
    "command": "bash shell powershell terminal exec execcommand shellcommand runshellcommand "
    "localshellcall runinterminal runterminalcommand",
    "edit": "edit multiedit write notebookedit applypatch patch multipatch replace writefile "
    "editfile strreplacefile remove create createfile strreplace delete replacestringinfile "
    "multireplacestringinfile inserteditintofile",
    "read": "read readfile view viewimage",
    "todo": "todo todowrite writetodos todolist settodolist updateplan taskcreate taskupdate "
    "managetodolist",
}
_KINDS = {name: kind for kind, names in _TOOLS.items() for name in names.split()}
_QUESTION_TOOLS = ("askuserquestion", "askuser", "question", "requestuserinput", "clarify")
_PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_PATCH_ARGUMENTS = ("command", "input", "patch", "patchText")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)
_SHELL = re.compile(r"(?:\S*[/\\])?(?:(?:ba|z|da)?sh|pwsh|powershell|cmd)(?:\.exe)?")
_DONE = ("completed", "done", "cancelled", "deleted")

# A harness's own words in place of a tool's output.
_ERROR_PREFIX = re.compile(r"\s*(?:<tool_use_error>|<permission_denied>)?(?:Error: )?")
_NOT_RUN: dict[Outcome, re.Pattern[str]] = {
    "refused": re.compile(
        r"The user doesn.t want to (?:proceed|take this action)|User rejected tool use"
        r"|Permission for this tool use was denied|The agent proposed a plan that was rejected"
        r"|(?:exec command|patch) rejected by user|The user (?:rejected permission|dismissed this)"
        r"|\[Operation Cancelled\] Reason: User (?:denied|did not allow)|BLOCKED: User denied"
        r'|Tool "[^"\n]{1,200}" was not run because the user rejected|User has denied the perm'
        r"|Plan rejected\.|The user rejected this tool call"
    ),
    "blocked": re.compile(
        r"PreToolUse:\S+ hook|Hook PreToolUse|(?:Command|Tool call) blocked by|BLOCKED\b|Blocked: "
        r"|Tool execution (?:blocked|denied|for .{1,200} denied)|Claude requested permissions to"
        r"|Permission (?:to use|for this action) |The user has specified a rule which prevents"
        r"|This command requires approval|Denied by preToolUse hook|Permission to run this tool"
        r"|Permission denied and could not request permission"
    ),
    "interrupted": re.compile(
        r"\[Request interrupted by user|\[Operation Cancelled\]|\[cancelled\]|Interrupted by user"
        r"|(?:Wall time: .{1,40}\n)?aborted(?: by user|$)|(?:Tool execution|Operation) aborted"
        r"|Command was cancelled by user|Sibling tool call errored|Cancelled: parallel tool call"
        r'|Skipped due to queued user message|Tool "[^"\n]{1,200}" was not run because'
    ),
}
_OWN_DENIAL = re.compile(r"Signet (?:paused|blocked) this call")
_FEEDBACK = re.compile(
    r"[^\n]{0,400}?(?:[Tt]he user said:|with the following feedback:|User feedback:"
    r"|rejected the approval request\. Reason:)"
)
_AFTER_FEEDBACK = re.compile(
    r"\s(?:Note: The user's next message may|Try a different approach — |The plan is stored at:)"
    r"|^\s*The user wants to clarify these questions|</tool_use_error>"
)
_EXIT_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time): .*\n){0,2}(?:Exit code:?|Process exited with code) (-?\d{1,9})\b"
    r"\n?(?:(?:Wall time|Original token count|Total output lines): .*\n){0,3}(?:Output:\n)?"
)
_EXIT_TRAILER = re.compile(
    r"(?:^|\n)\(?(?:Command (?:exited with code|failed with exit code:)|Exit Code:"
    r"|<(?:shellId: \S+ completed|exited) with exit code) (-?\d{1,9})"
    r"[.)>]?(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\s*$"
)
_INTERRUPTED_TRAILER = re.compile(
    r"(?:\[Request interrupted by user[^\]]*\]|Command aborted|\[Command interrupted\]"
    r"|User aborted the command\s*</\w+>)\s*$"
)
_STILL_RUNNING = re.compile(
    r"Command running in background|Command still running"
    r"|(?:(?:Chunk ID|Wall time): .*\n){0,2}Process running with session ID"
)
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))")
_ERROR_LINE = re.compile(
    r"(?:error|exception)\b|\b(?:err|fail(?:ed|ure|s)?|fatal|panic(?:ked)?|denied|refused|cannot"
    r"|not found|no such|undefined|unable to|timed out)\b|^E {2,}|[✗✕]",
    re.I,
)


class Todo(NamedTuple):
    text: str
    done: bool | None  # None leaves an earlier item as it was.
    id: str = ""


class Call(NamedTuple):
    kind: Kind = "other"
    command: str = ""
    paths: tuple[str, ...] = ()
    todos: tuple[Todo, ...] = ()
    amends: bool = False  # The todos change the earlier list, and do not replace it.


class Ending(NamedTuple):
    outcome: Outcome
    exit_code: int | None = None
    output: str = ""
    feedback: str = ""  # What the person typed on refusing the call.


def describe(tool: str, arguments: object) -> Call:
    """`arguments` is an object, its JSON, or the bare command, path or patch."""
    name, fields = _plain_name(tool), as_fields(arguments)
    kind = _KINDS.get(name, "other")
    bare = arguments if isinstance(arguments, str) and not fields else ""
    if kind == "command" and not (name == "exec" and bare):  # Codex's `exec` takes JavaScript.
        command = _command_line(bare or fields.get("command") or fields.get("cmd"))
        if command.startswith("apply_patch") and (patched := _patched_files(command)):
            return Call("edit", paths=patched)
        return Call(kind, command)
    if kind in ("edit", "read"):
        return Call(kind, paths=_paths(fields, bare))
    return _todo_call(name, fields) if kind == "todo" else Call()


def is_question(tool: str) -> bool:
    return _plain_name(tool) in _QUESTION_TOOLS


def as_fields(value: object) -> dict[str, Any]:
    """Return an object, or the one that a JSON text holds. Anything else reads as empty."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value, strict=False)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def read_result(output: str, is_error: bool | None = None, exit_code: object = None) -> Ending:
    """Say how a call ended. `is_error` and `exit_code` are the harness's, where it has them.

    A tool can print anything, so text is taken for a refusal only if nothing shows that it ran.
    """
    code = exit_code if type(exit_code) is int and abs(exit_code) < 2**31 else None
    if is_error is not False or code:
        found, output = _without_exit_code(output)
        code = found if code is None else code
    if code != 0 and _INTERRUPTED_TRAILER.search(output[-200:]):
        return Ending("interrupted", code)
    has_run = is_error is False or (code is not None and code >= 0)
    if not has_run and (ending := _not_run(output, with_feedback=bool(is_error))):
        return ending
    if code is not None:
        return Ending("failed" if code else "ok", code, output)
    if is_error is None or _STILL_RUNNING.match(output):
        return Ending("unknown", None, output)
    return Ending("failed" if is_error else "ok", None, output)


def without_terminal_codes(output: str) -> str:
    return _TERMINAL_CODE.sub("", output) if "\x1b" in output else output


def excerpt(output: str) -> str:
    """Cut a failure's output to its error lines, what follows each, and its closing lines."""
    lines = without_terminal_codes(output).splitlines()
    lines = [_cut(line.rstrip()) for line in lines if line.strip()]
    closing = range(len(lines))[-_CLOSING_LINES:]
    errors = [number for number, line in enumerate(lines) if _ERROR_LINE.search(line)]
    following = [number + step for step in (1, 2) for number in errors]
    kept, room = dict[int, str](), EXCERPT_CHARACTERS
    wanted = [*errors[:1], *errors[-1:], *closing[::-1], *errors, *following]
    for number in dict.fromkeys([*wanted, *range(len(lines))[::-1][:_MOST_CLOSING_LINES]]):
        if number < len(lines):
            if (room := room - len(lines[number]) - 1) < 0:
                break
            kept[number] = lines[number]
    return "\n".join(kept[number] for number in sorted(kept))


def _cut(line: str) -> str:
    if len(line) <= _EXCERPT_LINE_CHARACTERS:
        return line
    start = line[:_EXCERPT_LINE_CHARACTERS]
    return (start.rpartition(" ")[0] or start) + " …"


def _plain_name(tool: str) -> str:
    return tool.removeprefix("functions.").removeprefix("container.").lower().replace("_", "")


def _command_line(command: object) -> str:
    if not isinstance(command, list):
        return command.strip() if isinstance(command, str) else ""
    words = [word for word in command if isinstance(word, str)]
    if len(words) >= 3 and _SHELL.fullmatch(words[0]) and words[-2].startswith(("-", "/")):
        return words[-1].strip()
    return "\n".join(words) if words[:1] == ["apply_patch"] else shlex.join(words)


def _paths(fields: dict[str, Any], bare: str) -> tuple[str, ...]:
    for patch in (bare, *map(fields.get, _PATCH_ARGUMENTS)):
        if isinstance(patch, str) and (patched := _patched_files(patch)):
            return patched
    is_path = "\n" not in bare and not bare.startswith(("{", "*** "))
    given = next(filter(None, map(fields.get, _PATH_ARGUMENTS)), bare if is_path else "")
    paths = given if isinstance(given, list) else [given]
    if isinstance(edits := fields.get("replacements"), list):  # VS Code's, each with its file.
        paths = [*paths, *(as_fields(edit).get("filePath") for edit in edits)]
    return tuple(dict.fromkeys(path for path in paths if path and isinstance(path, str)))


def _patched_files(patch: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path.strip() for path in _PATCHED_FILE.findall(patch)))


def _todo_call(name: str, fields: dict[str, Any]) -> Call:
    is_single = name in ("taskcreate", "taskupdate")
    listed = next((fields[key] for key in ("todos", "plan", "todoList") if key in fields), None)
    items = [fields] if is_single and fields else listed
    if not isinstance(items, list):
        return Call()
    todos = tuple(_todo(item) for item in items if isinstance(item, dict))
    return Call("todo", todos=todos, amends=is_single or fields.get("merge") is True)


def _todo(item: dict[str, Any]) -> Todo:
    texts = map(item.get, ("content", "step", "subject", "title", "text"))
    # An update's description is not its title.
    fallback = "" if "taskId" in item else item.get("description")
    text = next((each for each in (*texts, fallback) if each and isinstance(each, str)), "")
    status, own_id = item.get("status"), item.get("taskId", item.get("id"))
    done = None if status is None else status in _DONE
    return Todo(text, done, str(own_id)[:100] if isinstance(own_id, str | int) else "")


def _without_exit_code(output: str) -> tuple[int | None, str]:
    if header := _EXIT_HEADER.match(output):
        return int(header[1]), output[header.end() :]
    if trailer := _EXIT_TRAILER.search(output, max(len(output) - 400, 0)):
        return int(trailer[1]), output[: trailer.start()]
    return None, output


def _not_run(output: str, with_feedback: bool) -> Ending | None:
    prefix = _ERROR_PREFIX.match(output)
    notice = output[prefix.end() :] if prefix else output
    outcome = next((each for each, words in _NOT_RUN.items() if words.match(notice)), None)
    lead = _FEEDBACK.match(notice) if outcome == "refused" else None
    feedback = _AFTER_FEEDBACK.split(notice[lead.end() :], 1)[0].strip() if lead else ""
    # A harness may pass a hook's reason on as if the person had given it.
    if _OWN_DENIAL.match(feedback) if lead else _OWN_DENIAL.search(notice, 0, 500):
        return Ending("blocked")
    return Ending(outcome, feedback=feedback if with_feedback else "") if outcome else None
