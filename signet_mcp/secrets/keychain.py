"""The OS keychain, under a deadline."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from signet_mcp.errors import SignetError

SESSION_BUS = "DBUS_SESSION_BUS_ADDRESS"
HELPER = Path(__file__).with_name("keychain_helper.py")


class KeychainError(SignetError):
    def __init__(self, reason: str) -> None:
        self.cause = f"The OS keychain did not give the vault's key ({reason.rstrip('.')})."
        super().__init__(f"{self.cause} Unlock it in your desktop session, then try again.")


class NoKeychainError(KeychainError):
    """There is no keychain to ask, as opposed to one that refuses."""


@dataclass(frozen=True)
class Keychain:
    seconds: float
    may_prompt: bool
    session_bus: str | None

    def fetch(self, account: str, offered: str | None = None) -> str | None:
        """Return the account's key. If it has none, `offered` is stored first, then read back."""
        reply = self._ask({"account": account, "offered": offered})
        if reply["outcome"] == "absent":
            raise NoKeychainError("none is reachable from this process")
        if reply["outcome"] == "failed":
            raise KeychainError(reply["reason"])
        return reply["key"]

    def _ask(self, request: dict[str, str | None]) -> dict[str, str]:
        try:
            finished = subprocess.run(
                [sys.executable, "-P", HELPER],
                input=json.dumps(
                    request | {"seconds": self.seconds, "may_prompt": self.may_prompt}
                ),
                env=os.environ | ({SESSION_BUS: self.session_bus} if self.session_bus else {}),
                capture_output=True,
                text=True,
                timeout=self.seconds,
            )
            return dict(json.loads(finished.stdout))
        except subprocess.TimeoutExpired:
            raise KeychainError(f"no answer within {self.seconds:g} s") from None
        except (OSError, ValueError):
            raise KeychainError("the keyring library could not be run") from None
