"""Which sections go where, in order. A feature that has something to tell a session joins here."""

from signet_mcp.context.believed import CLAIMS
from signet_mcp.context.identity import IDENTITY
from signet_mcp.context.left_off import HANDOFF, LAST_SESSION
from signet_mcp.context.relevant import RELEVANT
from signet_mcp.context.remembered import GLOBAL, PINNED, PROJECT
from signet_mcp.context.section import Item, Offer, Ref, Section
from signet_mcp.messaging.with_prompt import MESSAGES
from signet_mcp.templates import render

_STUB = Section(
    "repeat",
    gather=lambda scene: Offer([Item(Ref("repeat"), render("context/repeat"))]),
    show_again=lambda call, ref: render("context/repeat"),
    headed=False,
)

AT_START = [IDENTITY, PINNED, HANDOFF, LAST_SESSION, CLAIMS, PROJECT, GLOBAL]
AT_REPEATED_START = [IDENTITY, _STUB]
WITH_PROMPT = [MESSAGES, RELEVANT]
# These see global memory only, and nothing private.
IN_MEMORY_FILE = [PINNED, CLAIMS, GLOBAL]

BY_NAME = {each.name: each for each in (*AT_START, *AT_REPEATED_START, *WITH_PROMPT)}
