"""What is said at a tool call, by the rules that it triggers, and after one that failed.

A reminder reaches the model only after the tool has run. So an action that the user corrected is
paused instead: denied once a session, and let through if it is repeated.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from signet_mcp.core.intake import clean
from signet_mcp.features.context.compose import Context, Item, Recipient, Ref, Section
from signet_mcp.features.context.delivery import Epochs, give
from signet_mcp.features.context.sections.earlier_work import FIX, fix_among
from signet_mcp.features.context.sections.rules import (
    BLOCKED,
    ONCE_SAID,
    PAUSED,
    REMINDED,
    line_of,
)
from signet_mcp.features.rules import triggers
from signet_mcp.features.rules.commands import commands_in
from signet_mcp.features.rules.rulebook import Rule
from signet_mcp.features.sessions.commands import work_in
from signet_mcp.features.sessions.fixes import FailureIndex
from signet_mcp.language import instructions as english
from signet_mcp.templates import render
from signet_sync.tool_calls import Ending, as_fields, excerpt, read_result

MOST_RULES = 2
OUTPUT_FIELDS = ("llmContent", "textResultForLlm", "output", "stdout", "stderr")


class Advice(NamedTuple):
    text: str = ""
    denies: bool = False


def before_call(
    recipient: Recipient, epochs: Epochs, command: str, paths: Sequence[str], deadline: float
) -> Advice:
    """`recipient.prompt` is the session's latest, and `paths` are those that it would edit."""
    commands, edited = commands_in(command), [_in_repository(recipient, path) for path in paths]

    def hits(wanted: Sequence[str]) -> list[str]:
        return [each for each in wanted if triggers.matches(each, commands, edited)]

    with recipient.call.store.lock:
        had = epochs.epoch(recipient).ids
        rules = [r for r in recipient.rulebook.rules if r.acts_at_calls and hits(r.triggers)]
        if enforced := [rule for rule in rules if rule.enforced]:
            reason = render("context/blocked", id=enforced[0].id)
            return _say(recipient, epochs, BLOCKED, enforced, deadline, reason)
        rules = [r for r in rules if f"call:{r.id}" not in had]
        rules = [r for r in rules if not _is_asked_for(recipient.prompt, hits(r.triggers))]
        users = [rule for rule in rules if rule.status == "active" and rule.is_users]
        # With no session to remember it by, a repeat could not be let through.
        may_pause = recipient.call.runtime.settings.rules.pause and recipient.session_key
        if may_pause and (paused := [rule for rule in users if hits(rule.corrected)]):
            return _say(recipient, epochs, PAUSED, paused, deadline, render("context/paused"))
        return _say(recipient, epochs, REMINDED if users else ONCE_SAID, users or rules, deadline)


def after_call(
    recipient: Recipient,
    epochs: Epochs,
    failures: FailureIndex,
    command: str,
    result: object,
    deadline: float,
) -> str:
    """Some harnesses send successes too, with no exit code. Reading an old log is not a failure."""
    ending = _ending(result)
    if ending.outcome not in ("failed", "unknown") or not work_in(command):
        return ""
    output = clean(recipient.call.runtime, excerpt(ending.output))
    with recipient.call.store.lock:
        recipient = replace(recipient, given=epochs.epoch(recipient).ids)
        items = list(fix_among(recipient, failures.like_output(output)).items)
        return give(recipient, epochs, "tool", Context([(FIX, items)] if items else []), deadline)


def _ending(result: object) -> Ending:
    """A result is its output, or an object that holds it."""
    fields = as_fields(result)
    texts = [text for name in OUTPUT_FIELDS if isinstance(text := fields.get(name), str)]
    output = "\n".join(texts) if texts or not isinstance(result, str) else result
    return read_result(output, None, fields.get("exit_code", fields.get("exitCode")))


def _say(
    recipient: Recipient,
    epochs: Epochs,
    section: Section,
    rules: list[Rule],
    deadline: float,
    denial: str = "",
) -> Advice:
    # Every rule that pauses is named at once, so that the repeat does go through.
    named = rules if denial else rules[:MOST_RULES]
    items = [Item(Ref(f"call:{rule.id}"), line_of(rule)) for rule in named]
    context = Context([(section, items)] if items else [])
    if text := give(recipient, epochs, "tool", context, deadline):
        return Advice(f"{denial}\n{text}".strip(), denies=bool(denial))
    return Advice()


def _is_asked_for(prompt: str, hits: list[str]) -> bool:
    """What the user has just asked for in so many words needs no reminder."""
    return any(
        triggers.is_named(trigger, prompt[each.start : each.stop])
        for each in english.sentences_in(prompt)
        if not english.NEGATES.search(each.plain)
        for trigger in hits
    )


def _in_repository(recipient: Recipient, path: str) -> str:
    cwd = Path(recipient.call.caller.cwd)
    root = next((each for each in (cwd, *cwd.parents) if os.path.lexists(each / ".git")), cwd)
    whole = Path(os.path.normpath(cwd / path))
    return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else str(whole)
