"""When two names are the same name, and the ids that follow from them."""

import base64
import hashlib
import os
import re
import unicodedata
from functools import lru_cache

# An entry, and the claim, proposal or flag that it opens, share everything after the prefix.
ENTRY, CLAIM, PROPOSAL, FLAG, ENTITY = "k_", "c_", "q_", "a_", "e_"

_SEPARATORS = re.compile(r"[\s_-]+")


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`Billing API`, `billing-api` and `billing_api` are one name."""
    return _SEPARATORS.sub(" ", unicodedata.normalize("NFKC", name).casefold()).strip() or name


def plain_value(value: str) -> str:
    """Separators stay, because `-1` is not `1` and the prefix `_` is not the prefix `-`."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".。") or value


def digest(*parts: str) -> str:
    return _short(hashlib.sha256("\0".join(parts).encode()).digest())


@lru_cache(maxsize=4096)
def entity_id(name: str) -> str:
    return ENTITY + digest(plain_name(name))


def new_entry_id() -> str:
    return ENTRY + _short(os.urandom(10))


def as_id(prefix: str, other_id: str) -> str:
    return prefix + other_id[len(prefix) :]


def _short(data: bytes) -> str:
    return base64.b32encode(data[:10]).decode().lower()[:14]
