"""Which sections go where, in order. A feature that has something to tell a session joins here."""

from signet_mcp.features.context.compose import Item, Offer, Ref, Section
from signet_mcp.features.context.sections.claims import CLAIMS
from signet_mcp.features.context.sections.earlier_work import DONE, FIX, TRIED
from signet_mcp.features.context.sections.identity import IDENTITY
from signet_mcp.features.context.sections.memories import COLLEAGUES_RULES, GLOBAL, PINNED, PROJECT
from signet_mcp.features.context.sections.messages import MESSAGES
from signet_mcp.features.context.sections.relevant import RELEVANT
from signet_mcp.features.context.sections.resume import (
    HANDOFF,
    LAST_SESSION,
    OWN_STATE,
    OWN_TASK,
    UNFINISHED,
)
from signet_mcp.features.context.sections.rules import (
    BLOCKED,
    NUDGE,
    ONCE_SAID,
    PAUSED,
    REMINDED,
    RULES,
    RULES_FOR_PROMPT,
    SAVED_RULES,
    SAVED_RULES_FOR_PROMPT,
)
from signet_mcp.templates import render

_STUB = Section(
    "repeat",
    gather=lambda recipient: Offer([Item(Ref("repeat"), render("context/repeat"))]),
    show_again=lambda recipient, ref: render("context/repeat"),
    headed=False,
)

AT_START = [
    IDENTITY,
    PINNED,
    RULES,
    COLLEAGUES_RULES,
    SAVED_RULES,
    HANDOFF,
    UNFINISHED,
    CLAIMS,
    PROJECT,
    GLOBAL,
]
AFTER_COMPACTION = [*AT_START[:5], OWN_TASK, OWN_STATE, *AT_START[7:]]
AT_REPEATED_START = [IDENTITY, _STUB]
WITH_PROMPT = [RULES_FOR_PROMPT, MESSAGES, SAVED_RULES_FOR_PROMPT, TRIED, DONE, RELEVANT, NUDGE]
# Where the start comes with a prompt, what bears on the prompt follows the standing instructions.
START_WITH_PROMPT = [*AT_START[:4], *WITH_PROMPT[:-1], *AT_START[4:], NUDGE]
COMPACTED_WITH_PROMPT = [*AT_START[:4], *WITH_PROMPT[:-1], *AFTER_COMPACTION[4:], NUDGE]
AT_CALL = [PAUSED, BLOCKED, REMINDED, ONCE_SAID, FIX]
# These see global memory only, and nothing private.
IN_MEMORY_FILE = [PINNED, CLAIMS, GLOBAL]

_ALL = (*START_WITH_PROMPT, *AFTER_COMPACTION, *AT_REPEATED_START, *AT_CALL, LAST_SESSION)
BY_NAME = {each.name: each for each in _ALL}
