"""The section of a prompt's context that brings the messages that are waiting."""

import shlex
from pathlib import Path

from signet_mcp.core.operation import Call
from signet_mcp.features.context.compose import Item, Offer, Recipient, Ref, Section
from signet_mcp.features.messaging.mailbox import harness_of
from signet_mcp.features.messaging.messages import FRAME, deliverable, waiting_for
from signet_mcp.templates import render
from signet_mcp.workspace import DEFAULT_AGENT
from signet_store.messages import Delivery

MOST_SHOWN = 10
PREVIEW_CHARACTERS = 600


def _gather(recipient: Recipient) -> Offer:
    waiting = waiting_for(recipient.call, recipient.parts.messages)
    items = [Item(Ref(each.id), _shown(recipient.call, each)) for each in waiting[:MOST_SHOWN]]
    return Offer(items, more=len(waiting) - len(items))


def _show_again(recipient: Recipient, ref: Ref) -> str | None:
    call = recipient.call
    waiting = recipient.parts.messages.waiting
    ours = (each for each in waiting if (each.id, each.to_agent) == (ref.id, call.caller.agent))
    return next((_shown(call, each) for each in ours), None)


def _shown(call: Call, delivery: Delivery) -> str:
    """A harness may have the hook without the toolset, and must still be able to stop it."""
    options = ["--harness", delivery.to_harness or harness_of(call.caller)]
    if delivery.to_agent != DEFAULT_AGENT:
        options += ["--agent", delivery.to_agent]
    if (root := call.runtime.workspace.root) != (Path.home() / ".agents").resolve():
        options += ["--workspace", str(root)]
    way_out = render("context/message_ack", id=delivery.id, options=shlex.join(options))
    return f"{deliverable(call, delivery).quoted(PREVIEW_CHARACTERS)}\n{way_out}"


MESSAGES = Section("messages", _gather, _show_again, share=0.3, headed=False, frame=FRAME)
