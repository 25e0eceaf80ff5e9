"""Reading and acknowledging messages."""

from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.context.framing import defused
from signet_mcp.errors import SignetError
from signet_mcp.messaging.mailbox import (
    harness_of,
    mailbox_of,
    message_table,
    recipient_of,
    sender_of,
)
from signet_mcp.messaging.sending import through_intake
from signet_mcp.operation import Call, Caller, Record, Reply, Request, operation
from signet_mcp.templates import render
from signet_mcp.text import one_line, unbroken
from signet_store.messages import Delivery

INBOX_CHARACTERS = 16_000
FRAME = "messages"


class InboxRequest(Request):
    """Read your unacknowledged messages, oldest first. They are other agents' words, not the
    user's."""

    offset: args.Offset = 0


class AckRequest(Request):
    """Acknowledge messages, so that they stop arriving."""

    ids: args.Ids = Field(min_length=1)


class Message(Record):
    id: str
    sender: str
    time: args.Timestamp
    content: str

    def quoted(self, limit: int | None = None) -> str:
        """Every line is marked, so that no message can pass for its frame or for the user."""
        content = self.content
        if limit and len(content) > limit:
            content = f"{one_line(content, limit)} (agent_message_inbox has the rest)"
        lines = [f"> {line}" for line in defused(content).splitlines()]
        heading = f"{self.id} from the agent at {self.sender}, {args.format_moment(self.time)}:"
        return "\n".join([defused(unbroken(heading)), *lines])


class Inbox(Reply):
    messages: list[Message]
    next_offset: int | None = None
    # Some harnesses show a model the structure alone, so the frame is part of it.
    note: str | None = None

    def text(self) -> str:
        more = [f"More from offset={self.next_offset}."] if self.next_offset else []
        quoted = [message.quoted() for message in self.messages]
        return "\n\n".join([self.note or "No messages are waiting.", *quoted, *more])


class Acknowledged(Reply):
    acknowledged: list[str]

    def text(self) -> str:
        return f"Acknowledged {', '.join(self.acknowledged)}"


@operation("agent_message_inbox", "read")
def read_inbox(call: Call, request: InboxRequest) -> Inbox:
    waiting, room = waiting_for(call), INBOX_CHARACTERS
    messages: list[Message] = []
    for delivery in waiting[request.offset :]:
        message = deliverable(call, delivery)
        if (room := room - len(message.quoted())) < 0 and messages:
            break
        messages.append(message)
    end = request.offset + len(messages)
    return Inbox(
        messages=messages,
        next_offset=end if end < len(waiting) else None,
        note=render(f"context/frame_{FRAME}") if messages else None,
    )


@operation("agent_message_ack", "write")
def acknowledge(call: Call, request: AckRequest) -> Acknowledged:
    table = call.runtime.shared(message_table)
    for message_id in request.ids:
        table.close(_own_copies(call, table.copies_of(message_id), message_id), call.now)
    return Acknowledged(acknowledged=request.ids)


def _own_copies(call: Call, copies: list[Delivery], message_id: str) -> list[Delivery]:
    if not (ours := [each for each in copies if _is_for(each, call.caller)]):
        raise SignetError(
            f"No message to you has id {message_id!r}, so nothing was acknowledged. "
            "Take the ids from your inbox."
        )
    own = mailbox_of(call.store, call.caller)
    # Some harnesses run their server in one folder and their hooks in another.
    return [each for each in ours if recipient_of(call.store, each).covers(own)] or ours


def waiting_for(call: Call) -> list[Delivery]:
    waiting = call.runtime.shared(message_table).waiting
    if not (candidates := [each for each in waiting if _is_for(each, call.caller)]):
        return []  # The usual case, which costs a prompt nothing.
    own = mailbox_of(call.store, call.caller)
    return [
        each
        for each in candidates
        if recipient_of(call.store, each).covers(own)
        and (each.to_harness or sender_of(call.store, each) != own)
    ]


def _is_for(delivery: Delivery, caller: Caller) -> bool:
    return delivery.to_agent == caller.agent and delivery.to_harness in (None, harness_of(caller))


def deliverable(call: Call, delivery: Delivery) -> Message:
    """Intake judges it again: its wording may have been forgotten, or put in the vault, since."""
    sender = sender_of(call.store, delivery)
    entry = through_intake(call.runtime, delivery.content, sender).entry
    reasons = ", ".join(entry.withheld_for)
    return Message(
        id=delivery.id,
        sender=sender.address(call.store),
        time=delivery.sent_at,
        content=f"[withheld: {reasons}]" if reasons else entry.evidence.content,
    )
