"""One keychain request, as a program: JSON in on stdin, JSON out on stdout.

A keychain call can wait for ever on an unlock prompt, and only a process can be ended.
"""

import json
import math
import signal
import sys

import keyring
from keyring.backends import SecretService

SERVICE = "signet-vault"


def is_locked() -> bool:
    if not isinstance(keyring.get_keyring(), SecretService.Keyring):
        return False
    import secretstorage

    return secretstorage.get_collection_by_alias(secretstorage.dbus_init(), "default").is_locked()


def answer(account: str, offered: str | None, may_prompt: bool) -> dict[str, str | None]:
    if keyring.get_keyring().priority < 1:  # Stand-ins that fail, forget or store plain text.
        return {"outcome": "absent"}
    if not may_prompt and is_locked():
        return {"outcome": "failed", "reason": "it is locked"}
    if offered and keyring.get_password(SERVICE, account) is None:
        keyring.set_password(SERVICE, account, offered)
    return {"outcome": "answered", "key": keyring.get_password(SERVICE, account)}


def main() -> None:
    request = json.load(sys.stdin)
    signal.alarm(math.ceil(request.pop("seconds")) + 1)  # The caller may not live to end us.
    try:
        reply = answer(**request)
    except Exception as error:  # Each backend has exceptions of its own.
        reply = {"outcome": "failed", "reason": " ".join(str(error).split()) or repr(error)}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
