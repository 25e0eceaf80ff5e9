"""A conversation from the `conversations.json` that ChatGPT or Claude.ai exports."""

import re
from collections.abc import Iterator

from signet_sync.transcripts.records import (
    BadRecord,
    Record,
    identifier,
    moment,
    record,
    records,
    string,
    text,
)
from signet_sync.transcripts.session import Earlier, Session
from signet_sync.transcripts.turns import Item

# ChatGPT's other content types are reasoning, code for a tool, and custom instructions.
_SPOKEN = ("text", "multimodal_text")
_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201")
_NEVER_STORED = Earlier("")


def recognises(row: Record) -> bool:
    return ("mapping" in row or "chat_messages" in row) and "session_key" not in row


def read(row: Record) -> list[Item]:
    ids = (identifier(row.get(name)) for name in ("conversation_id", "uuid", "id"))
    if not (key := next(filter(None, ids), "")):
        raise BadRecord("the conversation has no id; export it again")
    if "mapping" in row:
        return list(_chatgpt(Session("chatgpt", key), row))
    return list(_claude(Session("claude.ai", key), row))


def _role(holder: Record, field: str) -> str:
    role = string(holder.get(field)).strip().lower().replace("human", "user")
    if role not in ("user", "assistant", "system", "developer", "tool"):
        raise BadRecord(f'a message has an unknown "{field}"; export it again, without editing it')
    return role


def _chatgpt(session: Session, conversation: Record) -> Iterator[Item]:
    time = moment(conversation.get("create_time"))
    for own_id, node in _current_branch(conversation):
        message = record(node.get("message"))
        if not message:
            continue
        content, role = record(message.get("content")), _role(record(message.get("author")), "role")
        is_hidden = record(message.get("metadata")).get("is_visually_hidden_from_conversation")
        is_for_a_tool = message.get("recipient") not in (None, "all")
        if is_hidden or is_for_a_tool or content.get("content_type", "text") not in _SPOKEN:
            continue
        said, time = text(content.get("parts")), moment(message.get("create_time")) or time
        if role == "user":
            yield from session.prompted(said, own_id, time, earlier=_NEVER_STORED)
        elif role == "assistant":
            yield from session.replied(_CITATION.sub("", said), own_id, time)


def _current_branch(conversation: Record) -> list[tuple[str, Record]]:
    """Edits and retries make a tree. What the person last saw leads to `current_node`."""
    nodes = {string(key): record(node) for key, node in record(conversation["mapping"]).items()}
    key = string(conversation.get("current_node"))
    if key not in nodes:
        parents = {string(node.get("parent")) for node in nodes.values()}
        key = next((each for each in reversed(nodes) if each not in parents), "")
    branch = []
    while key in nodes:
        branch.append((key, node := nodes.pop(key)))
        key = string(node.get("parent"))
    return branch[::-1]


def _claude(session: Session, conversation: Record) -> Iterator[Item]:
    time = moment(conversation.get("created_at"))
    for number, message in enumerate(records(conversation["chat_messages"]), 1):
        # `text` mixes reasoning and placeholders for tools in with what was said.
        blocks = records(message.get("content"))
        said = text(blocks) if blocks else string(message.get("text"))
        time = moment(message.get("created_at")) or time
        own_id = string(message.get("uuid")) or f"{session.key}#{number}"
        if (role := _role(message, "sender")) == "user":
            yield from session.prompted(said, own_id, time, earlier=_NEVER_STORED)
        elif role == "assistant":
            yield from session.replied(said, own_id, time)
