"""What a person typed, apart from what a harness put around it."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_sync.typed_text import split_prompt, typed_part

TEAMMATE = '<teammate-message teammate_id="qa">\nUse tabs.\n</teammate-message>'
UNKNOWN = '<review-bot id="3">Use tabs.</review-bot>'


def command(name, arguments):
    return (
        f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>\n"
        f"<command-args>{arguments}</command-args>"
    )


@pytest.mark.parametrize(
    ("prompt", "typed", "others"),
    [
        (command("plan", "Keep the <b>ledger</b>"), "Keep the <b>ledger</b>", ""),
        (command("clear", ""), "", ""),
        (command("model", "opus"), "", ""),
        (TEAMMATE, "", TEAMMATE),
        (f"Hm.\n{TEAMMATE}\nNo.", "Hm.\n\nNo.", TEAMMATE),
        (UNKNOWN, "", UNKNOWN),
        (
            f"{UNKNOWN}\nIs it right?\n<note>x</note>",
            "Is it right?",
            f"{UNKNOWN}\n\n<note>x</note>",
        ),
        ("<cut-short>\nUse tabs.", "", "<cut-short>\nUse tabs."),
        ('<ping from="ci"/> Go on', "Go on", '<ping from="ci"/>'),
        ("<bash-notification>\n<status>done</status>\n</bash-notification>", "", ""),
        ("<task-notification>x</task-notification>\nFull transcript available at: /t", "", ""),
        ("<ide_selection>Use tabs.</ide_selection>Why?", "Why?", ""),
        ('<skill name="pr">\nUse tabs.\n</skill>\n\nFor the cart', "For the cart", ""),
        (
            "# Context from my IDE setup:\n## My request:\nx\n## My request for Codex:\nWhy?",
            "Why?",
            "",
        ),
        ("# Context from my IDE setup:\n## Open tabs:\n- a.py", "", ""),
        ("Fix @a.py\n--- Content from referenced files ---\nUse tabs.", "Fix @a.py", ""),
        ("[Request interrupted by user]\nNot there", "Not there", ""),
        ("[Image: source: /tmp/a.png]", "", ""),
        ("Base directory for this skill: /s\n\nUse tabs.", "", ""),
        (
            "Implement the following plan:\nA\nUser feedback on this plan: B",
            "B",
            "Implement the following plan:\nA",
        ),
        ("[OUT-OF-BAND USER MESSAGE — direct]\nStop\n[/OUT-OF-BAND USER MESSAGE]", "Stop", ""),
        (
            '[IMPORTANT: The user has invoked the "x" skill.]\nUse tabs.\nThe user has provided '
            "the following instruction alongside the skill invocation: Be brief",
            "Be brief",
            "",
        ),
    ],
)
def test_a_prompt_is_split_by_who_wrote_it(prompt, typed, others):
    assert split_prompt(prompt) == (typed, others)


@pytest.mark.parametrize(
    "prompt",
    [
        "<div>hello</div> is not centred",
        "<Button>Pay</Button>",
        "<my-widget> does not render",
        "Why does it print <teammate-message> here?",
        "Fix this:\n```xml\n<dependency>x</dependency>\n```",
        "# Goals\nShip it",
        "/tmp is full",
        "[removed]\n\nwhy?",
    ],
)
def test_markup_that_a_person_writes_stays_theirs(prompt):
    assert typed_part(prompt) == prompt


@given(st.lists(st.sampled_from([TEAMMATE, UNKNOWN]), max_size=4), st.integers(0, 4))
def test_wrappers_around_a_prompt_never_reach_its_typed_part(wrappers, position):
    parts = [*wrappers[:position], "Use spaces.", *wrappers[position:]]
    assert typed_part("\n".join(parts)) == "Use spaces."


def test_hooks_can_import_the_rules_without_any_reader():
    code = "import sys, signet_sync.typed_text, signet_sync.tool_calls; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "signet_sync.typed_text" in loaded and "signet_sync.transcripts" not in loaded
