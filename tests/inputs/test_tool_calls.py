"""Any command line, trigger or tool hook's payload is read, in time that is in step with it."""

import json
import shlex
import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from signet_mcp import prefilter
from signet_mcp.errors import SignetError
from signet_mcp.features.rules import corrected, triggers
from signet_mcp.features.rules.commands import commands_in
from signet_mcp.features.sessions.commands import delivers, overlaps, repeats
from signet_mcp.features.sessions.signatures import headline_of, searchable, signatures_of
from signet_sync.harnesses.hook_io import harness_names, hook_table, injects
from signet_sync.tool_calls import EXCERPT_CHARACTERS, describe, excerpt, read_result
from tests.support.fuzzing import json_values, made_of, mutate
from tests.support.product import eventually

many = settings(max_examples=200)
WORDS = ["git", "push", "npm", "install", "add", "-f", "--force", "-m", "run", "sudo", "a=b", "x/"]
WORDS += [
    "sh -c",
    "./a.py",
    "python3",
    "İß",
    "*",
    "+",
    "!",
    "-",
    "/",
    ".exe",
    "''",
    "run:",
    "edit:",
]
SYNTAX = [" ", "'", '"', "\\", "\n", ";", "&&", "|", "(", "$(", "`", "<<", "EOF", ">", "#", "\0"]
lines = made_of(*(f"{word} " for word in WORDS), *WORDS, *SYNTAX, most=12)
sentences = made_of("never ", "not ", "use ", "edit ", "to ", "`", ". ", " ", *WORDS, most=8)


@many
@given(lines, lines, sentences)
def test_any_two_commands_can_be_compared_and_give_sound_triggers(wrong, remedy, said):
    assert {repeats(wrong, remedy), overlaps(wrong, remedy), delivers(wrong)} <= {True, False}
    mentions = triggers.Mentions(said)
    made = [*triggers.of_words(said), *corrected.of_edit(wrong, [remedy], mentions)]
    for command in commands_in(wrong):
        for better in (None, *commands_in(remedy)):
            made += corrected.of_command(command, better, mentions)
    for trigger in made:
        assert_usable(trigger, wrong, said)


@many
@given(lines, lines, sentences)
@example("run:", "git push", "")
@example("!x", "git push", "")
def test_any_written_trigger_can_be_used(written, line, said):
    assert_usable(triggers.parse(written), line, said)


def assert_usable(trigger, line, said):
    assert b"\n" not in prefilter.line_for(triggers.needed_words(trigger))
    assert triggers.matches(trigger, commands_in(line), [line]) in (True, False)
    assert not triggers.is_named(trigger, "") or triggers.is_named(trigger, said)


@many
@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=6) | lines, max_size=4))
@example(["a > b", "x\\\ny"])
@example(["<<A\nb\nA"])
def test_quoted_text_is_never_a_command_and_hides_none(texts):
    found = commands_in(f"{shlex.join(['grep', *texts])} && git push")

    assert [each.program for each in found] == ["grep", "git"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("# don't wait\ngit push # it's late", ["git|push"]),
        ("find . -exec rm {} \\; -print 2>&1 >log", ["find|.|-exec|rm|{}|;|-print"]),
        ('a "$(cat <<\'E\'\nsay "hi\nE\n)" && b', ["a|$(cat say  hi\n)", "b"]),
        ("a <<A <<B\nx\nA\ny\nB\nb", ["a|x|y", "b"]),
        ("a <<<b c#d\nb", ["a|<<<b|c#d", "b"]),
        ("a b; c 'd", ["a|b", "c"]),
    ],
)
def test_a_line_is_split_as_a_shell_splits_it(line, words):
    assert ["|".join(each.words) for each in commands_in(line)] == words


@many
@given(st.lists(lines, max_size=3), st.sampled_from(["<<END", "<<'END'", '<<- "END"']))
def test_a_here_document_is_never_a_command_and_hides_none(body, opening):
    found = commands_in("\n".join([f"cat {opening} | npm publish", *body, "END", "git push"]))

    assert [each.program for each in found] == ["cat", "npm", "git"]


@many
@given(
    st.sampled_from(["git push -f", "npm install", "run:* +left-pad", "python -m pip", "run:!a b"]),
    made_of("", "cd a\r\n", "sudo ", "A=é ", "x;", "\t", "uv run ", "/bin/", most=2),
    st.sampled_from(
        ["git push -f", "GIT.exe push --force", "npm\ri left-pad", "b", "git\tpush -f"]
    ),
    st.booleans(),
)
def test_the_first_look_lets_by_no_call_that_a_rule_matches(folder, written, before, line, ascii):
    trigger, payload = triggers.parse(written), json.dumps([before + line], ensure_ascii=ascii)
    words = prefilter.line_for(triggers.needed_words(trigger))
    (folder / ".run" / "pre-tool.words").write_bytes(words + b"\n")

    if triggers.matches(trigger, commands_in(before + line), []):
        assert prefilter.may_matter(str(folder), "pre-tool", payload.encode())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("words")).joinpath(".run").mkdir()
    return folder


@pytest.mark.parametrize("piece", ["<<a\n", "<<a", "\n", "a run ", "a -m ", "x"])
def test_a_long_command_costs_no_more_than_its_length(piece):
    """Each of these took minutes, or more stack than there is."""
    commands = commands_in(f"cat <<z\n{piece * (200_000 // len(piece))}\ngit push")

    assert triggers.matches("run:git push", commands, [])
    assert len(corrected.of_command(commands[-2], None, triggers.Mentions("." * 100_000))) <= 1


OUTPUT = [
    "Exit code: ",
    "1",
    "9" * 30,
    "\n",
    "Error: ",
    "\x1b[",
    "\x1b]",
    "m",
    "a/b.py:1",
    " ",
    "E  ",
]
OUTPUT += ["User rejected tool use", "the user said:", "Command aborted", "\ud800", "x" * 400]


@many
@given(made_of(*OUTPUT), st.sampled_from([None, True, False]), json_values)
def test_any_output_gives_an_ending_and_signatures_that_find_it(output, is_error, code):
    ending = read_result(output, is_error, code)
    short = excerpt(ending.output)

    assert len(short) <= EXCERPT_CHARACTERS and "\n" not in headline_of(short)
    assert abs(ending.exit_code or 0) < 2**31
    assert all(each.split()[-1] in searchable(short) for each in signatures_of(short))


CALLS = [
    ("Bash", {"command": "git push"}),
    ("shell", {"command": ["bash", "-lc", "git push"]}),
    ("Edit", {"file_path": "gen/a.py", "replacements": [{"filePath": "b"}]}),
    ("apply_patch", {"input": "*** Add File: gen/a.py\n+x"}),
    ("TodoWrite", {"todos": [{"content": "Ship", "status": "done", "id": 1}]}),
]


@many
@given(st.sampled_from(CALLS), st.data())
def test_arguments_of_any_shape_describe_a_call(call, data):
    arguments = mutate(json.loads(json.dumps(call[1])), data)
    for sent in (arguments, json.dumps(arguments)):
        kind, command, paths, todos, _ = describe(call[0], sent)
        assert all(type(text) is str for text in (kind, command, *paths, *(t.text for t in todos)))


def test_no_payload_fails_a_tool_hook_or_undoes_a_rule(signet):
    person = signet.client(person=True)
    for empty in ("run:", "!x", "edit:"):
        with pytest.raises(SignetError, match="names a command or a path"):
            person.call("rules_add", text="Avoid it", applies_to=[empty])
    person.call("rules_add", text="Avoid git push and gen", applies_to=["git push", "gen/"])
    words = signet.workspace.root / ".run" / "pre-tool.words"
    eventually(lambda: words.exists() and b"git push" in words.read_bytes())
    harnesses = [name for name in harness_names() if injects(hook_table(name), "deny")]
    clients = {name: signet.client(harness=name) for name in harnesses}

    def hook(harness, event, payload):
        times = {"launched_at": time.time(), "deadline": time.time() + 60}
        return clients[harness].call("hook", event=event, payload=json.dumps(payload), **times)

    def payload_of(harness, tool, arguments, cwd=str(signet.project)):
        own, names = hook_table(harness)["fields"], hook_table(harness)["tool_fields"]
        result = {"output": "Error: no module named left_pad", "exit_code": 1}
        sent = {own["session"]: "s", own["cwd"]: cwd, names["name"]: tool}
        return (
            sent | {names["arguments"]: arguments} | dict.fromkeys(names.get("result", ()), result)
        )

    @settings(max_examples=100)
    @given(st.sampled_from(harnesses), st.sampled_from(CALLS), st.data())
    def survives(harness, call, data):
        payload = mutate(json.loads(json.dumps(payload_of(harness, *call))), data)
        for event in ("pre-tool", "post-tool"):
            assert hook(harness, event, payload)["content"].encode() is not None

    assert "Avoid git" in hook("codex", "pre-tool", payload_of("codex", *CALLS[0]))["content"]
    survives()
    for odd in ("\0", "\ud800", "x" * 300, "a/" * 3000, "/" + "x" * 300):
        for tool, field in (("Edit", "file_path"), ("Bash", "command")):
            for cwd in (odd, str(signet.project)):
                payload = payload_of("claude-code", tool, {field: odd}, cwd)
                payload["tool_response"] = payload["error"] = f"Error: {odd}"
                for event in ("pre-tool", "post-tool"):
                    assert hook("claude-code", event, payload)["content"] == ""
