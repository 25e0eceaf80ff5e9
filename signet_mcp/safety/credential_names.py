"""Credentials that only their name gives away: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from signet_mcp.safety.credential_formats import Secret
from signet_mcp.safety.credential_values import is_identifier, is_placeholder, looks_random

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_QUALIFIERS = r"(?: (?:prod|production|dev|staging|test|live|value|base|b|hex|new|old|plain))*$"
# Tried in order on a name's words. The last word decides: `password_file` names no secret.
_KINDS = tuple(
    (kind, re.compile(rf"(?:^| )(?:{words}){_QUALIFIERS}"))
    for kind, words in (
        (
            "",
            r"(?:per|page|next|continuation|sync|cancel\w*|[beu][on][sk]|pad|design) token",
        ),
        ("", r"(?:public|pub|publishable|primary|foreign|sort|cache|partition|idempotency) key"),
        ("password", r"[a-z]*pass ?(?:word|wd|phrase)|passcode|\w+ pwd|(?:require|ssh|store)pass"),
        ("password", r"(?:db|database|user|admin|root|smtp|mail|email|redis|mysql|pg|ftp) pass"),
        ("api_key", r"[a-z]*api ?key"),
        ("secret", r"\w+ secret|(?:client|app|jwt)secret"),
        (
            "secret",
            r"(?:secret|access|private|signing|encryption|master|license|auth|account|app"
            r"|subscription|service|role|admin) ?key",
        ),
        ("token", r"\w+ token|(?:auth|access|refresh|api)token"),
        ("maybe", r"key|key data|secret|token|pass|pwd|auth|credentials?"),
    )
)

_SIGNS = (
    r"\"?,?\s{1,40}\"?value\"?[:=] ?",  # A name and its value as two fields
    r": [|>]-?\r?\n[ \t]{1,40}",  # A YAML block
    r"(?:\\?[\"'`]\]?|\*\*)?[ \t]{0,20}+(?:(?:: ?str(?:ing)? ?)?=>?|:=|:(?:\*\*(?= ))?)",
    r"(?: (?:for|of|on)(?: [\w.@'-]{1,30}){1,4}?)? (?:is|was|to)\b(?: now)?:?",
    r">(?=[^<\n]{1,200}</)",
    r"[\"'], ?(?=[\"'])",
    r"[ \t]",
)
_ASSIGNMENT = rf"[\w.-]{{0,30}}+(?P<sign>(?:{'|'.join(_SIGNS)})[ \t]{{0,20}}+)(?![=:])"
_CUES = {
    cue: re.compile(cue + _ASSIGNMENT)
    for cue in ("pass", "pwd", "secret", "token", "key", "credential", "auth")
}
_NAME_BACKWARDS = re.compile(r"[\w.-]{1,64}(?: (?:ipa|ssecca|terces)\b)?", re.IGNORECASE)
_VALUE = re.compile(
    r"""b?(?P<quote>\\?["'`])(?P<quoted>(?:[^\n\\]|\\.)+?)(?P=quote)"""
    r"""|["']?(?P<bare>(?:(?!\\[nr"]|</|[&;,]\w{1,30}=)[^\s"'`])++)"""
)
_JUDGED_LENGTH = 160  # Reading no more of a value until it proves secret keeps the work linear.
_REST = re.compile(r"[^\s\"'`]+")
_CODE = re.compile(r"\$?[\w.]*(?:[(\[{]|<[A-Z])|[*&!]{1,2}[a-z_.]+$")
_CALL = re.compile(r"[\w.]*[(\[{](?:.*[)\]}],?$|$)")
_WORDS = re.compile(r"\w+\.?")
# A variable, constant or type that is named for a secret: new_password, SecretStr, user.key.
_REFERENCE = re.compile(
    r"(?:[A-Za-z]+[_.])+(?i:password|passwd|pass|pwd?|secret|token|key|value|input|hash)"
    r"|(?:[a-z]\w*\.)*[A-Z][A-Za-z\d]*(?:Key|Token|Str|String|Types?|Field)"
)
_ATTRIBUTE = re.compile(r"(?:self|this|os|env|process|settings|config|args|var|secrets)(?:\.\w+)+")
_LOCATION = re.compile(r"[~.]{0,2}/[a-z_.-]+/|[A-Z]:\\|\w+://|.*\.(?:json|pem|key|txt|ya?ml|p12)$")
_LINE_END = re.compile(r"[ \t]{0,40}(?:[\r\n#]|\\n|$)")
_DIGIT_OR_SYMBOL = re.compile(r"[\d!@#$%^&*+]")


def is_secret_name(name: str) -> bool:
    """Whether a value kept under this name is a credential: `db_password`, `apiKey`, `token`."""
    return _kind(name) not in ("", "maybe") or name.lower() in ("secret", "token", "credentials")


def find_named(text: str, lowered: str) -> Iterator[Secret]:
    """Find values given to secret names. `lowered` is the text in lower-case ASCII."""
    for cue, pattern in _CUES.items():
        match = pattern.search(lowered) if cue in lowered else None
        while match:
            secret = _assigned_secret(text, match)
            if secret:
                yield secret
            match = pattern.search(lowered, secret.stop if secret else match.start("sign"))


@lru_cache(maxsize=1024)
def _kind(name: str) -> str:
    words = " ".join(_NAME_WORD.findall(name[-100:])).lower()
    return next((kind for kind, pattern in _KINDS if pattern.search(words)), "")


def _assigned_secret(text: str, cue: re.Match[str]) -> Secret | None:
    name_stop = cue.start("sign")
    backwards = _NAME_BACKWARDS.match(text[max(0, name_stop - 72) : name_stop][::-1])
    name = backwards[0][::-1] if backwards else ""
    kind = _kind(name)
    value = _VALUE.match(text, cue.end(), cue.end() + _JUDGED_LENGTH) if kind else None
    if not value:
        return None
    start = value.start("quoted" if value["quoted"] else "bare")
    literal = value["quoted"] or value["bare"].rstrip(",;:.)]}")
    if len(literal) < 4 or not _is_secret(name, cue["sign"], literal, value):
        return None
    if is_placeholder(literal) or is_placeholder(value["quoted"] or value["bare"]):
        return None
    stop = start + len(literal)
    if value.end() == cue.end() + _JUDGED_LENGTH and (rest := _REST.match(text, value.end())):
        stop = max(stop, rest.end()) if value["bare"] else stop
    return Secret("secret" if kind == "maybe" else kind, start, stop)


def _is_secret(name: str, sign: str, literal: str, value: re.Match[str]) -> bool:
    """The vaguer the name and the syntax, the more the value itself must look like a secret."""
    kind, quoted = _kind(name), bool(value["quoted"])
    if _LOCATION.match(literal) or _ATTRIBUTE.fullmatch(literal) or literal.lower() == name.lower():
        return False
    if name.isupper() and sign == "=" and (kind != "maybe" or not name.endswith(("KEY", "PWD"))):
        return quoted or not _CALL.match(value["bare"])
    if not quoted and (_CODE.match(literal) or _REFERENCE.fullmatch(literal)):
        return False
    if kind == "maybe":
        return _fits_vague_name(name, sign, literal, quoted)
    if not ("=" in sign or ":" in sign or name.startswith("--")):
        return _fits_prose(kind, sign, literal, quoted)
    if kind != "password":
        return _fits_key(literal, quoted or _is_config_word(name, sign, value))
    if quoted:
        return literal.count(" ") < 4 and "password" not in literal.lower().split()
    return not is_identifier(literal) or _is_config_word(name, sign, value)


def _fits_vague_name(name: str, sign: str, literal: str, quoted: bool) -> bool:
    """`key` and `token` also name dictionary keys, ids and pieces of text."""
    if ("key" in name.lower() and not name.isupper()) or not sign.strip():
        mixed_case = not literal.islower() and not literal.isupper()
        return mixed_case and literal.isalnum() and looks_random(literal)
    if name.lower() in ("secret", "pass", "pwd") and ("=" in sign or ":" in sign):
        return _fits_key(literal, quoted)
    return len(literal) >= 16 and looks_random(literal)


def _fits_prose(kind: str, sign: str, literal: str, quoted: bool) -> bool:
    if kind != "password" or not sign.strip():
        return looks_random(literal) or (
            kind == "password" and quoted and _fits_key(literal, False)
        )
    if " " in literal:
        return False
    if "," in sign:  # Two strings side by side are as often a list of field names.
        return not is_identifier(literal) and _fits_key(literal, quoted=False)
    return (quoted and "_" not in literal) or (
        len(literal) >= 6 and _DIGIT_OR_SYMBOL.search(literal.rstrip("!*")) is not None
    )


def _fits_key(literal: str, quoted: bool) -> bool:
    if len(literal) < 6 or " " in literal or not literal.isascii():
        return False
    if is_identifier(literal):
        return quoted and len(literal) >= 12 and not literal.isupper() and "." not in literal
    return _DIGIT_OR_SYMBOL.search(literal) is not None or len(literal) >= 12


def _is_config_word(name: str, sign: str, value: re.Match[str]) -> bool:
    """`password: swordfish` ending its line, as opposed to a variable or a sentence."""
    if not _LINE_END.match(value.string, value.end()) or not _WORDS.fullmatch(value[0]):
        return False
    return sign.strip() == ":" or sign == "=" or (name.isupper() and value[0].isalpha())
