"""One keychain request, as a program: JSON in on stdin, JSON out on stdout.

A keychain call can wait for ever on an unlock prompt, and only a process can be ended.
"""

import ctypes
import json
import math
import signal
import sys

import keyring
from keyring.backends import SecretService, macOS

SERVICE = "signet-vault"
SECURITY_FRAMEWORK = "/System/Library/Frameworks/Security.framework/Security"
INTERACTION_NOT_ALLOWED = "-25308"


def is_locked() -> bool:
    if not isinstance(keyring.get_keyring(), SecretService.Keyring):
        return False
    import secretstorage

    return secretstorage.get_collection_by_alias(secretstorage.dbus_init(), "default").is_locked()


def forbid_prompts() -> None:
    """macOS asks about a locked keychain or an unknown program, unless told not to."""
    if isinstance(keyring.get_keyring(), macOS.Keyring):
        ctypes.CDLL(SECURITY_FRAMEWORK).SecKeychainSetUserInteractionAllowed(ctypes.c_bool(False))


def reason_for(error: Exception) -> str:
    if INTERACTION_NOT_ALLOWED in str(error):  # Which keyring calls an unknown error.
        return "it is locked, or has not been told to always allow Python"
    return " ".join(str(error).split()) or repr(error)


def answer(account: str, offered: str | None, may_prompt: bool) -> dict[str, str | None]:
    if keyring.get_keyring().priority < 1:  # Stand-ins that fail, forget or store plain text.
        return {"outcome": "absent"}
    if not may_prompt:
        forbid_prompts()
        if is_locked():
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
        reply = {"outcome": "failed", "reason": reason_for(error)}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
