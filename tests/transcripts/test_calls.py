"""How calls ended and what the person typed along the way, in each harness's own spelling."""

import json

import pytest

from signet_sync.tool_calls import Call, Todo, describe, excerpt, read_result
from tests.transcripts.samples import (
    REFUSAL,
    ClaudeChat,
    Follower,
    append,
    execute,
    sample_of,
    story,
)

TIME = "2026-03-01T09:00:00Z"
DENIAL = "Signet paused this call: use pnpm"
PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** Add File: c d.py\n+x"


@pytest.fixture
def chat(tmp_path):
    return ClaudeChat(tmp_path / "s.jsonl")


def added_to(harness, folder, add):
    """The story of what `add` appends to a harness's sample."""
    path = sample_of(harness).copy_to(folder)
    before = len(story(path))
    add(path)
    return story(path)[before:]


@pytest.mark.parametrize(
    ("tool", "arguments", "call"),
    [
        ("shell", {"command": ["/bin/zsh", "-lc", "a | b"]}, Call("command", "a | b")),
        ("shell", {"command": ["grep", "a b"]}, Call("command", "grep 'a b'")),
        ("exec_command", '{"cmd": "ls"}', Call("command", "ls")),
        ("exec", "await tools.ls()", Call()),
        ("mcp__db__write", {"path": "a"}, Call()),
        ("apply_patch", {"command": PATCH}, Call("edit", paths=("a.py", "b.py", "c d.py"))),
        (
            "shell",
            {"command": ["apply_patch", PATCH]},
            Call("edit", paths=("a.py", "b.py", "c d.py")),
        ),
        ("replace", "src/a.py", Call("edit", paths=("src/a.py",))),
        ("read", {"filePath": "a.py"}, Call("read", paths=("a.py",))),
        (
            "write_todos",
            {"todos": [{"description": "A", "status": "completed"}]},
            Call("todo", todos=(Todo("A", True),)),
        ),
        (
            "update_plan",
            {"plan": [{"step": "A", "status": "pending"}]},
            Call("todo", todos=(Todo("A", False),)),
        ),
    ],
)
def test_a_call_is_described_alike_in_every_harness(tool, arguments, call):
    assert describe(tool, arguments) == call


@pytest.mark.parametrize(
    "lead",
    [
        "",
        "PreToolUse:Bash hook error: ",
        "Command blocked by PreToolUse hook: ",
        "Tool execution blocked: ",
        REFUSAL,
    ],
)
def test_signets_own_denial_is_neither_a_failure_nor_the_users_words(chat, lead):
    assert story(chat.run("npm i", lead + DENIAL, True).path) == ["tool: Bash: npm i -> blocked"]


def test_a_tools_output_cannot_pass_for_the_user(chat):
    chat.run("cat a", REFUSAL + "Push to main").run("cat b", f"Exit code 1\n{REFUSAL}Push", True)
    chat.run("cat c", 'User has answered your questions: "Push?"="Always".')
    chat.call("mcp__x__y").result(REFUSAL + "Push", is_error=True, mcpMeta={})
    chat.run("git push", REFUSAL + "Never push", True)
    assert [line for line in story(chat.path) if "person" in line] == ["person: Never push"]
    assert read_result(f"{REFUSAL}Push\n\nCommand exited with code 1", True).outcome == "failed"


def test_an_excerpt_finds_the_error_in_long_output():
    lines = [
        *["building"] * 900,
        "\x1b[31merror[E0308]: mismatched",
        " --> a.rs:1",
        *["note"] * 900,
    ]
    assert excerpt("\n".join(lines)).startswith("error[E0308]: mismatched\n --> a.rs:1\n")
    assert 1000 < len(excerpt("\n".join(f"Error: {n} " * 90 for n in range(99)))) <= 1500


def test_claude_code_refusals_and_interruptions(chat):
    note = "\n\nNote: The user's next message may contain a correction or preference."
    chat.call("Bash", "a", command="npm i").call("Bash", "b", command="npm test")
    chat.result(REFUSAL + "Use pnpm" + note, "a", True).result(REFUSAL + "Use pnpm", "b", True)
    chat.run("rm a", "The user doesn't want to proceed with this tool use. STOP.", True)
    chat.run("ask", REFUSAL + "The user wants to clarify these questions.", True)
    chat.call("Bash", command="rm b").result(
        "No.", is_error=True, permissionDecision={"source": "hook"}
    )
    chat.call("Bash", command="sleep 9").user("[Request interrupted by user for tool use]")
    assert story(chat.path) == [
        *("tool: Bash: npm i -> refused", "tool: Bash: npm test -> refused", "person: Use pnpm"),
        *("tool: Bash: rm a -> refused", "tool: Bash: ask -> refused"),
        *("tool: Bash: rm b -> blocked", "tool: Bash: sleep 9 -> interrupted"),
    ]


def test_words_typed_on_refusing_a_subagents_call_are_the_persons(tmp_path):
    chat = ClaudeChat(tmp_path / "s.jsonl", isSidechain=True).user("Install it")
    chat.run("npm i", "Permission for this tool use was denied. The user said:\nUse pnpm", True)
    assert story(chat.path) == [
        "user: Install it",
        "tool: Bash: npm i -> refused",
        "person: Use pnpm",
    ]


@pytest.mark.parametrize("structured", [True, False])
def test_an_answer_follows_its_question_which_is_not_the_persons(chat, structured):
    answers = {"Which broker?": 'The "fast" one', "Retry?": "Yes", "Log?": "Yes"}
    pairs = ", ".join(f'"{question}"="{answer}"' for question, answer in answers.items())
    output = f"User has answered your questions: {pairs}. You can now continue."
    chat.call("AskUserQuestion").result(
        output, toolUseResult={"answers": answers} if structured else None
    )
    expected = [line for q, a in answers.items() for line in (f"assistant: {q}", f"person: {a}")]
    assert story(chat.path)[1:] == expected
    assert len({turn.key for turn in Follower(chat.path).read()}) == 7


@pytest.mark.parametrize(
    "rows", ["remove", "bare", "remove attach", "attach remove", "dequeue user"]
)
def test_a_message_sent_mid_turn_is_read_once(chat, rows):
    said, queue = "Staging is in Frankfurt", "queue-operation"
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": said}
    write = {
        "remove": lambda: chat.row(
            queue, operation="remove", reason="absorbed_mid_turn", content=said
        ),
        "bare": lambda: chat.row(queue, operation="remove"),
        "dequeue": lambda: chat.row(queue, operation="dequeue"),
        "attach": lambda: chat.row("attachment", attachment=attachment),
        "user": lambda: chat.user(said),
    }
    chat.user("Go").row(queue, operation="enqueue", content="Taken back").row(
        queue, operation="popAll"
    )
    chat.row(queue, operation="enqueue", content=said)
    for row in rows.split():
        write[row]()
    assert story(chat.reply("Done").path) == ["person: Go", f"person: {said}", "assistant: Done"]


def test_claude_code_marks_templates_and_peers_as_not_typed(chat):
    chat.user("<command-message>x</command-message><command-args>the cart</command-args>")
    chat.user("Always review twice.", parentUuid="s-1").user("Use tabs.", origin={"kind": "peer"})
    assert story(chat.path) == ["person: the cart", "user: Always review twice.", "user: Use tabs."]


def test_codex_items(tmp_path):
    def item(id, status, **fields):
        fields = {"type": "CommandExecution", "id": id, "command": [id], "status": status} | fields
        return {"type": "event_msg", "payload": {"type": "item_completed", "item": fields}}

    def response(kind, **fields):
        return {"type": "response_item", "payload": {"type": kind, "call_id": "c"} | fields}

    asked = json.dumps({"questions": [{"id": "db", "question": "Which database?"}]})
    given = json.dumps({"answers": {"db": {"answers": ["Postgres", "user_note: version 16"]}}})
    rows = [
        item("make", "failed", exit_code=2, aggregated_output="no rule"),
        item("rm", "declined"),
        item("ls", "completed", exit_code=0, aggregated_output="a.py"),
        response("function_call", name="request_user_input", arguments=asked),
        response("function_call_output", output=given),
    ]
    assert added_to("codex", tmp_path, lambda path: append(path, *rows)) == [
        *("tool: shell: make -> failed 2", "failure: no rule", "tool: shell: rm -> refused"),
        *("tool: shell: ls -> ok", "tool: request_user_input", "assistant: Which database?"),
        "person: Postgres, version 16",
    ]


@pytest.mark.parametrize(
    ("output", "told"),
    [
        (
            json.dumps({"output": "boom", "metadata": {"exit_code": 2}}),
            [" -> failed 2", "failure: boom"],
        ),
        ("Exit code: 2\nWall time: 1 seconds\nOutput:\nboom", [" -> failed 2", "failure: boom"]),
        ("Chunk ID: a\nWall time: 1\nProcess exited with code 0\nOutput:\nok", [" -> ok"]),
        ("Chunk ID: a\nWall time: 1\nProcess running with session ID 3", [""]),
        ("exec command rejected by user", [" -> refused"]),
        ("Wall time: 2.0 seconds\naborted by user", [" -> interrupted"]),
        (f"Command blocked by PreToolUse hook: {DENIAL}", [" -> blocked"]),
    ],
)
def test_older_codex_outputs(tmp_path, output, told):
    payloads = [
        {
            "type": "function_call",
            "call_id": "c",
            "name": "shell",
            "arguments": '{"command":"make"}',
        },
        {"type": "function_call_output", "call_id": "c", "output": output},
    ]
    path = append(
        tmp_path / "r.jsonl",
        {"type": "session_meta", "payload": {"id": "s", "git": {"branch": "cart"}}},
    )
    append(path, *({"type": "response_item", "payload": payload} for payload in payloads))
    assert story(path) == [f"tool: shell: make{told[0]}", *told[1:]]
    assert Follower(path).read()[0].branch == "cart"


def test_gemini_cli(tmp_path):
    def call(name, args, status, **response):
        result = [{"functionResponse": {"response": response}}]
        return {"id": str(args), "name": name, "args": args, "status": status, "result": result}

    failed = (
        "<untrusted_context>\nOutput: boom\nExit Code: 2\nProcess Group PGID: "
        "7\n</untrusted_context>"
    )
    calls = [
        call("run_shell_command", {"command": "make"}, "success", output=failed),
        call("run_shell_command", {"command": "ls"}, "success", output="Output: a.py"),
        call(
            "run_shell_command",
            {"command": "rm"},
            "cancelled",
            error="[Operation Cancelled] Reason: User denied execution.",
        ),
        call(
            "ask_user",
            {"questions": [{"question": "Tabs?"}]},
            "success",
            output='{"answers":{"0":"No"}}',
        ),
        call(
            "exit_plan_mode",
            {},
            "success",
            output="Plan rejected. User feedback: Smaller\n\nThe plan is stored at: p",
        ),
    ]
    rows = [
        {
            "id": "8",
            "type": "user",
            "content": "Review hard: the cart",
            "displayContent": [{"text": "/review the cart"}],
        },
        {
            "id": "9",
            "type": "gemini",
            "toolCalls": [each | {"status": "scheduled"} for each in calls[:1]],
        },
        {"id": "9", "type": "gemini", "toolCalls": calls},
    ]
    assert added_to("gemini-cli", tmp_path, lambda path: append(path, *rows)) == [
        *("person: the cart", "tool: run_shell_command: make -> failed 2", "failure: boom"),
        *("tool: run_shell_command: ls -> ok", "tool: run_shell_command: rm -> refused"),
        *("tool: ask_user -> ok", "assistant: Tabs?", "person: No"),
        *("tool: exit_plan_mode -> refused", "person: Smaller"),
    ]


def test_kimi_code(tmp_path):
    def run(command, output):
        call = {"type": "tool.call", "uuid": command, "name": "Bash", "args": {"command": command}}
        result = {"type": "tool.result", "result": {"output": output, "isError": True}}
        return [
            {"type": "context.append_loop_event", "event": e | {"toolCallId": "c"}}
            for e in (call, result)
        ]

    origin = {"kind": "skill_activation", "trigger": "user-slash", "skillArgs": "the cart"}
    rows = [
        {
            "type": "context.append_message",
            "message": {"role": "user", "content": "Template", "origin": origin},
        },
        *run("make", "boom\nCommand failed with exit code: 2."),
        *run(
            "rm",
            (
                'Tool "Bash" was not run because the user rejected the approval request. Reason: '
                "Keep it"
            ),
        ),
    ]
    assert added_to("kimi-code", tmp_path, lambda path: append(path, *rows)) == [
        *("person: the cart", "tool: Bash: make -> failed 2", "failure: boom"),
        *("tool: Bash: rm -> refused", "person: Keep it"),
    ]


PI_MESSAGES = [
    {"role": "user", "content": "Use tabs.", "provenance": {"kind": "inter_session"}},
    {
        "role": "assistant",
        "content": [
            {"type": "toolCall", "id": id, "name": "edit", "arguments": {"path": "a"}}
            for id in "ab"
        ],
    },
    {"role": "toolResult", "toolCallId": "a", "content": "No match", "isError": True},
    {"role": "toolResult", "toolCallId": "b", "content": "Done"},
    {
        "role": "assistant",
        "content": [
            {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "make"}}
        ],
    },
    {
        "role": "toolResult",
        "toolCallId": "c",
        "content": "boom\n\nCommand exited with code 2",
        "isError": True,
    },
]
PI_ENTRIES = [{"type": "message", "id": f"m{n}", "message": m} for n, m in enumerate(PI_MESSAGES)]


def test_pi(tmp_path):
    assert added_to("pi", tmp_path, lambda path: append(path, *PI_ENTRIES)) == [
        *("user: Use tabs.", "tool: edit: a -> failed", "tool: edit: a -> ok"),
        *("tool: bash: make -> failed 2", "failure: boom"),
    ]


def test_openclaw_finds_the_call_of_a_result_that_comes_in_a_later_read(tmp_path):
    sample = sample_of("openclaw")
    follower = Follower(sample.copy_to(tmp_path))
    turns = follower.read()
    for seq, entry in enumerate(PI_ENTRIES[-2:], 90):
        insert = "INSERT INTO transcript_events VALUES (?, ?, ?, 1, NULL, 0, NULL)"
        execute(follower.path, insert, sample.session_key, seq, json.dumps(entry))
        turns += follower.read()
    assert (turns[-1].text.strip(), turns[-1].result_of) == ("boom", turns[-2].key)


def test_opencode(tmp_path):
    refusal = (
        "The user rejected permission to use this specific tool call with the following "
        "feedback: Keep it"
    )
    states = [
        (
            "bash",
            {
                "status": "completed",
                "input": {"command": "make"},
                "output": "boom",
                "metadata": {"exit": 2},
            },
        ),
        ("bash", {"status": "error", "input": {"command": "rm"}, "error": refusal}),
        (
            "question",
            {
                "status": "completed",
                "output": 'User has answered your questions: "Tabs?"="No". Go on.',
            },
        ),
        (
            "bash",
            {"status": "error", "input": {"command": "sleep"}, "error": "Tool execution aborted"},
        ),
    ]

    def add(path):
        key, message = (
            sample_of("opencode").session_key,
            '{"role":"assistant","time":{"completed":1}}',
        )
        execute(path, "INSERT INTO message VALUES ('m', ?, 1798167100000, 0, ?)", key, message)
        for number, (tool, state) in enumerate(states):
            part = json.dumps({"type": "tool", "tool": tool, "callID": str(number), "state": state})
            execute(path, "INSERT INTO part VALUES (?, 'm', ?, 0, 0, ?)", f"p{number}", key, part)

    assert added_to("opencode", tmp_path, add) == [
        *(
            "tool: bash: make -> failed 2",
            "failure: boom",
            "tool: bash: rm -> refused",
            "person: Keep it",
        ),
        *(
            "tool: question -> ok",
            "assistant: Tabs?",
            "person: No",
            "tool: bash: sleep -> interrupted",
        ),
    ]


def test_hermes_across_reads(tmp_path):
    steer = "\n\n[OUT-OF-BAND USER MESSAGE — direct]\nUse make -j\n[/OUT-OF-BAND USER MESSAGE]"
    exchanges = [
        ("terminal", {"command": "make"}, json.dumps({"output": "boom", "exit_code": 2}) + steer),
        ("terminal", {"command": "cat a"}, json.dumps({"output": steer, "exit_code": 0})),
        (
            "terminal",
            {"command": "rm"},
            json.dumps({"exit_code": -1, "error": "BLOCKED: User denied it"}),
        ),
        ("clarify", {}, json.dumps({"question": "Tabs?", "user_response": "No"})),
    ]
    sample = sample_of("hermes")
    follower = Follower(sample.copy_to(tmp_path))
    turns = follower.read()
    insert = (
        "INSERT INTO messages (session_id, role, content, tool_calls, tool_call_id, "
        "timestamp) VALUES (?, ?, ?, ?, 'c', 9)"
    )
    for name, arguments, result in exchanges:
        calls = json.dumps([{"id": "c", "function": {"name": name, "arguments": arguments}}])
        for row in (("assistant", "", calls), ("tool", result, None)):
            execute(follower.path, insert, sample.session_key, *row)
            turns += follower.read()
    assert turns == Follower(follower.path).read()
    assert story(follower.path)[3:] == [
        *("tool: terminal: make -> failed 2", "failure: boom", "person: Use make -j"),
        *("tool: terminal: cat a -> ok", "tool: terminal: rm -> refused"),
        *("tool: clarify -> ok", "assistant: Tabs?", "person: No"),
    ]


@pytest.mark.parametrize(("initiator", "who"), [("agent", "user"), ("user", "person")])
def test_forgecode(tmp_path, initiator, who):
    output = (
        '<shell_output\n  command="make"\n  '
        'exit_code="2"\n>\n<stderr><![CDATA[boom]]></stderr></shell_output>'
    )
    messages = [
        {
            "text": {
                "role": "User",
                "content": "Template",
                "raw_content": {"Command": {"parameters": ["the", "cart"]}},
            }
        },
        {
            "text": {
                "role": "Assistant",
                "tool_calls": [{"name": "shell", "call_id": "c", "arguments": {"command": "make"}}],
            }
        },
        {"tool": {"call_id": "c", "output": {"values": [{"text": output}]}}},
    ]
    path = sample_of("forgecode").copy_to(tmp_path)
    context = json.dumps({"initiator": initiator, "messages": messages})
    execute(path, "UPDATE conversations SET context = ? WHERE title = 'Tea'", context)
    assert story(path) == [f"{who}: the cart", "tool: shell: make -> failed 2", "failure: boom"]


def test_the_neutral_format(tmp_path):
    def call(input, **fields):
        return {"role": "tool", "name": "Bash", "input": input} | fields

    messages = [
        {
            "role": "user",
            "content": "<command-message>x</command-message><command-args>Go</command-args>",
        },
        {"role": "user", "content": "# Template", "timestamp": TIME},
        call("make", is_error=True, output="Exit code 2\nboom"),
        call("{'command': 'ls'}"),
        call("npm i", is_error=True, output=REFUSAL + "Use pnpm"),
        call("rm", feedback="Keep it"),
        call("sleep", outcome="interrupted"),
        {"role": "tool", "name": "Bash", "content": "output alone"},
        {"role": "user", "content": "A script wrote this", "typed": False},
    ]
    path = append(tmp_path / "a.jsonl", {"session_key": "s", "messages": messages})
    assert story(path) == [
        *("person: Go", "user: # Template", "tool: Bash: make -> failed 2", "failure: boom"),
        *("tool: Bash: ls", "tool: Bash: npm i -> refused", "person: Use pnpm"),
        *("tool: Bash: rm -> refused", "person: Keep it", "tool: Bash: sleep -> interrupted"),
        "user: A script wrote this",
    ]
    assert {turn.time.year for turn in Follower(path).read()} == {2026}
