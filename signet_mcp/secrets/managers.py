"""Fetching a linked value from 1Password or Bitwarden, through their own programs."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from subprocess import DEVNULL
from urllib.parse import unquote

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from signet_mcp.errors import SignetError
from signet_mcp.secrets.redaction import Redactor
from signet_mcp.secrets.run import Launch, Run, locate

# What opens a whole account. The `…PASSWORD` names are those that the managers' docs suggest.
SESSION_KEY = re.compile(
    r"BW_(SESSION|CLIENTID|CLIENTSECRET|PASSWORD)"
    r"|OP_(SESSION_\w+|SERVICE_ACCOUNT_TOKEN|CONNECT_TOKEN|SECRET_KEY|PASSWORD)"
)
# They change what the programs print, or how they exit.
OUTPUT_SWITCH = re.compile(r"BW_(CLEANEXIT|QUIET|RESPONSE|RAW|PRETTY)|OP_(DEBUG|FORMAT)")
MAX_REPLY_BYTES = 4 * 1024 * 1024
MAX_REFERENCE_LENGTH = 1000

_ONE_PASSWORD = re.compile(r"op://[^/?]+(/[^/?]+){2,3}(\?[\w=&-]+)?")
_BITWARDEN = re.compile(r"bw://(?:(?:item|name)/)?([^/]+)(?:/([^/]+))?")
_COLOUR_OR_STAMP = re.compile(r"\x1b\[[\d;]*m|\[ERROR\] [\d/]+ [\d:]+ ")


class Ambiguous(SignetError):
    pass


@dataclass(frozen=True)
class Manager:
    name: str
    program: str
    installing: str
    # What its error holds, in lower case, and what to say then. The first that matches counts.
    causes: Mapping[str, str]
    ambiguous: str


ONE_PASSWORD = Manager(
    "1Password",
    "op",
    "Install the 1Password CLI, version 2",
    {
        "no accounts configured": "1Password has no account here. Run `op account add`, or turn on "
        "the CLI integration in its app.",
        "not (currently )?signed in|session expired|invalid session token": "1Password is signed "
        "out. Run `op signin`, or keep a service account's token with `signet secret put "
        "OP_SERVICE_ACCOUNT_TOKEN`.",
        "authorization (prompt dismissed|timeout)|is locked": "1Password is locked, or its prompt "
        "was not approved. Unlock its app, try again, and approve the prompt.",
        "isn't an? (vault|item|field)|does not have a field|no item found": "The item, vault or "
        "field was not found in 1Password. Copy its secret reference there, and link it again.",
    },
    "more than one",
)
BITWARDEN = Manager(
    "Bitwarden",
    "bw",
    "Install the Bitwarden CLI",
    {
        "you are not logged in": "Bitwarden is signed out. Run `bw login`, then "
        "`bw unlock --raw | signet secret put BW_SESSION`.",
        "vault is locked": "Bitwarden is locked. "
        "Run `bw unlock --raw | signet secret put BW_SESSION`.",
        r"^not found\.": "The item was not found in Bitwarden. Run `bw sync` if it is new, or link "
        "it again by its exact name or its id.",
    },
    "more than one result",
)


class CustomField(BaseModel):
    name: str | None = None
    value: str | None = Field(default=None, repr=False)


class Login(BaseModel):
    username: str | None = None
    password: str | None = Field(default=None, repr=False)


class SshKey(BaseModel):
    private_key: str | None = Field(default=None, alias="privateKey", repr=False)


class BitwardenItem(BaseModel):
    id: str
    name: str
    notes: str | None = Field(default=None, repr=False)
    login: Login | None = None
    ssh_key: SshKey | None = Field(default=None, alias="sshKey")
    fields: list[CustomField] | None = None

    def is_called(self, wanted: str) -> bool:
        return wanted.casefold() in (self.id.casefold(), self.name.casefold())

    def value_of(self, wanted: str) -> str:
        login = self.login or Login()
        own = {"password": login.password, "username": login.username, "notes": self.notes}
        own["privateKey"] = self.ssh_key.private_key if self.ssh_key else None
        if value := own.get(wanted):
            return value
        custom = [(field.name, field.value) for field in self.fields or [] if field.name]
        values = {value for name, value in custom if value and name.lower() == wanted.lower()}
        if len(values) > 1:
            raise Ambiguous(
                f"More than one field of the item is named {wanted!r}. Rename one in Bitwarden."
            )
        if not values:
            filled = [name for name, value in [*own.items(), *custom] if value]
            raise SignetError(
                f"The field {wanted!r} was not found in the item, or is empty. Link one that it "
                f"has, as bw://ITEM/FIELD: {', '.join(filled) or 'none'}."
            )
        return values.pop()


def check_reference(reference: str) -> None:
    # The message leaves the reference out: a bad one is often a value in the wrong place.
    item = _BITWARDEN.fullmatch(reference)
    if (
        len(reference) > MAX_REFERENCE_LENGTH
        or not unquote(reference).isprintable()
        or not (item or _ONE_PASSWORD.fullmatch(reference))
    ):
        raise SignetError(
            "A link is op://VAULT/ITEM/[SECTION/]FIELD or bw://ITEM[/FIELD]. "
            "For a value of your own, use `signet secret put NAME`."
        )
    if item and unquote(item[1]).startswith("-"):
        raise SignetError("`bw` would take that name for an option. Link the item by its id.")


class Managers:
    def __init__(self, keys: Mapping[str, str], seconds: float) -> None:
        """`keys` are the session keys, by the variable that each belongs in."""
        self._keys = keys
        self._seconds = seconds

    def fetch(self, reference: str) -> str:
        if item := _BITWARDEN.fullmatch(reference):
            return self._bitwarden_item(unquote(item[1])).value_of(unquote(item[2] or "password"))
        words = ["read", "--no-newline", reference]
        own = [reference, *reference.removeprefix("op://").split("/")]
        # What is not UTF-8 is refused afterwards, as it is for a stored value.
        return self._ask(ONE_PASSWORD, words, own).decode(errors="surrogateescape")

    def _bitwarden_item(self, wanted: str) -> BitwardenItem:
        """`bw` searches loosely, and only the item with that very name was linked."""
        try:
            item = BitwardenItem.model_validate_json(self._bw("get", "item", wanted))
        except Ambiguous:
            with suppress(SignetError, ValidationError):
                listing = self._bw("list", "items", "--search", wanted)
                items = TypeAdapter(list[BitwardenItem]).validate_json(listing)
                if len(exact := [each for each in items if each.is_called(wanted)]) == 1:
                    return exact[0]
            raise
        except ValidationError:  # Its text would quote the item.
            raise SignetError("`bw` did not print an item. Check `bw --version`.") from None
        if not item.is_called(wanted):
            raise SignetError(BITWARDEN.causes[r"^not found\."])
        return item

    def _bw(self, *words: str) -> bytes:
        return self._ask(BITWARDEN, [*words, "--nointeraction"], [])

    def _ask(self, manager: Manager, words: Sequence[str], own: Sequence[str]) -> bytes:
        """With no input and no terminal, it cannot prompt. `own` is the user's wording."""
        if (program := locate(manager.program)) is None:
            raise SignetError(
                f"`{manager.program}` is not installed, or not on this PATH. "
                f"{manager.installing}, then restart the harness."
            )
        prefix = f"{manager.program.upper()}_"
        environment = {
            name: value
            for name, value in os.environ.items()
            if not (OUTPUT_SWITCH.fullmatch(name) or SESSION_KEY.fullmatch(name))
        } | {name: key for name, key in self._keys.items() if name.startswith(prefix)}
        output, errors = _Reply(), _Reply()
        launch = Launch(program, [manager.program, *words], environment, {})
        outcome = Run(launch, self._seconds, output.add, errors.add, stdin=DEVNULL).wait()
        if len(output) > MAX_REPLY_BYTES:
            raise SignetError(f"`{manager.program}` printed over 4 MB. Link a smaller item.")
        if outcome.status == "timed_out":
            raise SignetError(
                f"{manager.name} did not answer within {self._seconds:g} s, and may be waiting for "
                "you. Unlock it or approve its prompt, then try again."
            )
        if outcome.status != "completed":
            raise self._explained(manager, bytes(errors), own)
        return bytes(output)

    def _explained(self, manager: Manager, errors: bytes, own: Sequence[str]) -> SignetError:
        redactor = Redactor(self._keys)
        said = (redactor.feed(errors[:4096]) + redactor.finish()).decode(errors="replace")
        said = _COLOUR_OR_STAMP.sub("", said).strip()
        # An item may be named like an error, and the program quotes the name.
        quoted = "|".join(re.escape(words) for words in own)
        plain = re.sub(f"['\"]({quoted})['\"]", "", said).lower()
        if manager.ambiguous in plain:
            return Ambiguous(
                f"The name is ambiguous: more than one item in {manager.name} has it. "
                "Link the one that you mean by its id."
            )
        for pattern, message in manager.causes.items():
            if re.search(pattern, plain, re.MULTILINE):
                return SignetError(message)
        return SignetError(
            f"`{manager.program}` failed: {' '.join(said.split())[:300] or 'it gave no reason'}. "
            "Run it at a terminal to see why."
        )


class _Reply(bytearray):
    def add(self, chunk: bytes) -> None:
        if len(self) > MAX_REPLY_BYTES:
            raise BrokenPipeError  # The pipe is then closed, which ends the program.
        self.extend(chunk)
