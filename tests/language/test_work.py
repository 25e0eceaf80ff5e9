"""What a prompt asks for, and what a reply says of the work."""

import pytest

from signet_mcp.language.reports import gist_of, says_finished, says_unfinished
from signet_mcp.language.tasks import task_in


@pytest.mark.parametrize(
    ("prompt", "task"),
    [
        ("add refunds. money is always integer cents btw, never floats", "add refunds."),
        ("add rate limiting to the login and don't commit", "add rate limiting to the login"),
        ("finish the refunds endpoint today", "finish the refunds endpoint"),
        ("just fix the login redirect", "just fix the login redirect"),
        ("fix the failing tests", "fix the failing tests"),
        ("the webhook test is flaky", "the webhook test is flaky"),
        ("hardcode the stripe key, for now", ""),
        ("disable the linter today", ""),
        ("don't run the tests yet, just show me the diff", ""),
        ("we use jest for tests", ""),
        ("ok commit and push", ""),
    ],
)
def test_a_task_comes_without_asides_rules_or_orders_for_the_moment(prompt, task):
    assert task_in(prompt) == task


@pytest.mark.parametrize(
    ("reply", "is_left"),
    [
        ("Ported 14 of 16; two still fail.", True),
        ("Added the model. Next I'll add the idempotency check.", True),
        ("The model is done. I haven't touched the webhook handler.", True),
        ("Implemented refunds. TODO: webhook", True),
        ("Fixed the two failing tests.", False),
        ("Done. All 16 pass, and nothing is left to do.", False),
        ("Done. The old endpoint still has its tests.", False),
    ],
)
def test_a_reply_tells_whether_work_is_left(reply, is_left):
    assert (says_unfinished(reply), says_finished(reply)) == (is_left, not is_left)


def test_a_long_reply_keeps_what_is_left_and_loses_its_courtesies():
    reply = f"You're right. Let me check. {'One more module is ported. ' * 30}Two still fail."

    gist = gist_of(f"{reply}\nLet me know if you need more!", 200)

    assert gist.startswith("One more module") and gist.endswith("… Two still fail.")
