"""The identity that a session's harness did not get from its instruction file."""

import zlib

from signet_mcp.features.context.compose import Item, Offer, Recipient, Ref, Section
from signet_mcp.features.context.identity import IdentityFile, identity_of
from signet_mcp.safety.framing import INSTRUCTIONS, fair_lengths
from signet_sync.errors import SyncError

SHARE = 0.55
# For each file's heading, and the note that says where the rest of it is.
OVERHEAD_BYTES = 300
UNREADABLE = "identity_unreadable"


def _gather(recipient: Recipient) -> Offer:
    call = recipient.call
    if recipient.launched_at is None or call.caller.harness is None:
        return Offer()
    try:
        files = recipient.parts.blocks.missed(
            call.caller.harness, call.caller.agent, recipient.launched_at
        )
    except SyncError:
        return Offer(degraded=[UNREADABLE])
    files = [file for file in files if _version(file) not in recipient.given]
    room = int(recipient.cap * SHARE * 0.9) - OVERHEAD_BYTES * len(files)
    lengths = fair_lengths([file.text[: file.budget] for file in files], room)
    return Offer(
        [
            Item(Ref(_version(file), length=length), file.shown(length))
            for file, length in zip(files, lengths, strict=True)
        ]
    )


def _show_again(recipient: Recipient, ref: Ref) -> str | None:
    call = recipient.call
    try:
        files = identity_of(call.runtime, call.caller.agent)
    except SyncError:
        return None
    return next((file.shown(ref.length) for file in files if _version(file) == ref.id), None)


def _version(file: IdentityFile) -> str:
    return f"{file.path.name}@{zlib.crc32(file.text.encode()):08x}"


IDENTITY = Section("identity", _gather, _show_again, share=SHARE, headed=False, frame=INSTRUCTIONS)
