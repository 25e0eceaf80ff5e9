"""Which sections go where, in order. A feature that has something to tell a session joins here."""

from signet_mcp.features.context.compose import Item, Offer, Ref, Section
from signet_mcp.features.context.sections.claims import CLAIMS
from signet_mcp.features.context.sections.earlier_work import DONE, FIX, TRIED
from signet_mcp.features.context.sections.identity import IDENTITY
from signet_mcp.features.context.sections.memories import (
    COLLEAGUES_RULES,
    GLOBAL,
    PINNED,
    PROJECT,
    TEAM_AWAY,
)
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

_STANDING = [IDENTITY, PINNED, RULES, COLLEAGUES_RULES]
_KNOWN = [CLAIMS, PROJECT, GLOBAL, TEAM_AWAY]
_NEW_SESSION = [SAVED_RULES, HANDOFF, UNFINISHED, *_KNOWN]
_COMPACTED = [SAVED_RULES, OWN_TASK, OWN_STATE, *_KNOWN]
_BEARING = [RULES_FOR_PROMPT, MESSAGES, SAVED_RULES_FOR_PROMPT, TRIED, DONE, RELEVANT]

AT_START = [*_STANDING, *_NEW_SESSION]
AFTER_COMPACTION = [*_STANDING, *_COMPACTED]
AT_REPEATED_START = [IDENTITY, _STUB]
WITH_PROMPT = [*_BEARING, TEAM_AWAY, NUDGE]
# Where the start comes with a prompt, what bears on the prompt follows the standing instructions.
START_WITH_PROMPT = [*_STANDING, *_BEARING, *_NEW_SESSION, NUDGE]
COMPACTED_WITH_PROMPT = [*_STANDING, *_BEARING, *_COMPACTED, NUDGE]
AT_CALL = [PAUSED, BLOCKED, REMINDED, ONCE_SAID, FIX]
# These see global memory only, and nothing private.
IN_MEMORY_FILE = [PINNED, CLAIMS, GLOBAL]

_ALL = (*START_WITH_PROMPT, *AFTER_COMPACTION, *AT_REPEATED_START, *AT_CALL, LAST_SESSION)
BY_NAME = {each.name: each for each in _ALL}
