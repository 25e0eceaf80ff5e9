"""What the HTTP server, its clients and the leader agree on. Standard library only."""

import hashlib
import re
import secrets

# The operation in which the HTTP server wraps each call. A leader that predates tokens does not
# know it, and so cannot mistake a remote caller for a local one.
REMOTE = "remote"
# After the server's URL: where a Signet client posts an operation.
CALL_PATH = "/call"
# How a remote caller's `cwd` begins. Nothing can exist under it, so code that takes it for a folder
# finds no file of this machine's.
REMOTE_CWD = "/dev/null/"
TOKEN_ROLES = ("readonly", "agent", "operator", "admin")
TOKEN_FORMAT = re.compile(r"sig_sk_[0-9a-f]{64}")


def new_token() -> str:
    return f"sig_sk_{secrets.token_hex(32)}"


def token_hash(token: str) -> str:
    """A slow hash would add nothing to 256 random bits."""
    return hashlib.sha256(token.encode()).hexdigest()
