"""Sending a message to one peer or to all."""

import os
from typing import Annotated

from pydantic import AfterValidator, Field

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.memory.intake import Admission, admit, stand_in
from signet_mcp.memory.visibility import agent_viewer
from signet_mcp.messaging.addresses import resolve
from signet_mcp.messaging.mailbox import Mailbox, mailbox_of, message_table, recipient_of
from signet_mcp.messaging.peers import last_active, live
from signet_mcp.operation import Call, Reply, Request, operation
from signet_mcp.runtime import Runtime
from signet_store.messages import Delivery

EVERYONE = "all"
MAX_WAITING = 100


class SendRequest(Request):
    """Send another agent a message. It arrives with that agent's next prompt, even after a
    restart, so do not wait for an answer."""

    to: args.Name = Field(
        description="An address from agent_peers, a harness's or an agent's name, or 'all'."
    )
    content: Annotated[str, AfterValidator(args.bounded(8 * 1024, "8 kB"))]


class Sent(Reply):
    id: str
    recipients: list[str]
    warnings: list[str]

    def text(self) -> str:
        return "\n".join([f"Sent {self.id} to {', '.join(self.recipients)}", *self.warnings])


@operation("agent_message_send", "write")
def send_message(call: Call, request: SendRequest) -> Sent:
    sender = mailbox_of(call.store, call.caller)
    admission = through_intake(call.runtime, request.content, sender)
    _require_deliverable(admission)
    recipients, warnings = _recipients(call, request.to, sender)
    message_id, content = f"msg_{os.urandom(6).hex()}", admission.entry.evidence.content
    call.runtime.shared(message_table).add(
        [_delivery(call, message_id, content, sender, recipient) for recipient in recipients]
    )
    addresses = [recipient.address(call.store) for recipient in recipients]
    return Sent(
        id=message_id, recipients=addresses, warnings=[*admission.cautions("sending"), *warnings]
    )


def through_intake(runtime: Runtime, text: str, sender: Mailbox) -> Admission:
    """A message is judged as its sender's turn would be, but it is not kept as evidence."""
    return admit(runtime, [stand_in(sender.agent, sender.project, text)])[0]


def _require_deliverable(admission: Admission) -> None:
    """Refusing is kinder than withholding: the sender would otherwise wait on a lost message."""
    if admission.forgotten:
        raise SignetError("The message was not sent: it repeats forgotten wording. Leave that out.")
    if reasons := admission.entry.withheld_for:
        raise SignetError(
            f"The message was not sent, because it would be withheld ({', '.join(reasons)}). "
            "Reword it."
        )
    if not admission.entry.evidence.content:
        raise SignetError("Nothing is left to send once private spans are removed.")


def _recipients(call: Call, to: str, sender: Mailbox) -> tuple[list[Mailbox], list[str]]:
    running = list(live(call))
    peers = list(dict.fromkeys([*running, *last_active(call)]))
    if to != EVERYONE:
        recipient = resolve(call, to, sender, peers)
        if obstacle := _full(call, recipient):
            raise SignetError(f"The message was not sent: {obstacle}. Try again later.")
        is_running = any(map(recipient.covers, running))
        return [recipient], [] if is_running else ["It is not running, so the message will wait."]
    obstacles = {
        peer: _closed_to(call, peer, sender) or _full(call, peer)
        for peer in peers
        if peer != sender
    }
    left_out = [obstacle for obstacle in obstacles.values() if obstacle]
    if len(left_out) == len(obstacles):
        cause = "; ".join(left_out) or "no other agent is running"
        raise SignetError(f"The message was not sent: {cause}. Send it to one recipient by name.")
    reached = [peer for peer, obstacle in obstacles.items() if not obstacle]
    return reached, [f"Left out: {obstacle}." for obstacle in left_out]


def _closed_to(call: Call, reader: Mailbox, sender: Mailbox) -> str | None:
    """A broadcast is anyone's to read, as a memory is, so it goes no further than one would."""
    if sender.agent in (reader.agent, *agent_viewer(call.store, reader.agent, None).peers):
        return None
    return f"the read policy of {reader.address(call.store)} keeps out this agent's broadcasts"


def _full(call: Call, recipient: Mailbox) -> str | None:
    waiting = call.runtime.shared(message_table).waiting
    if sum(recipient_of(call.store, each) == recipient for each in waiting) < MAX_WAITING:
        return None
    return f"{recipient.address(call.store)} has {MAX_WAITING} messages unacknowledged, the limit"


def _delivery(call: Call, message_id: str, content: str, sender: Mailbox, to: Mailbox) -> Delivery:
    return Delivery(
        id=message_id,
        content=content,
        sent_at=call.now,
        from_agent=sender.agent,
        from_harness=str(sender.harness),
        from_project=str(sender.project),
        to_agent=to.agent,
        to_harness=to.harness,
        to_project=to.project,
    )
