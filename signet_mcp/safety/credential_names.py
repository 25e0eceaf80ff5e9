"""Credentials that only their name gives away: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`."""

import binascii
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from signet_mcp.safety.credential_values import (
    FUNCTION_WORDS,
    Secret,
    is_identifier,
    is_ordinary,
    is_placeholder,
    looks_like_passphrase,
    looks_like_password,
    looks_like_strong_password,
    looks_random,
)

VAGUE = "vague"
"""The kind of a name such as `key` or `auth`, which as often holds something harmless."""

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_QUALIFIERS = (
    r"(?: (?:prod|production|dev|staging|test|live|local|value|base|b|hex|new|old|plain|v|"
    r"confirmation))*$"
)
# Tried in order on a name's words. The last word decides: `password_file` names no secret.
_KINDS = (
    ("", r"(?:per|page|next|continuation|sync|cancel\w*|[beu][on][sk]|pad|design|colou?r) token"),
    (
        "",
        r"(?:public|pub|publishable|site|foreign|sort|cache|partition|idempotency|dedupe?|object"
        r"|row|routing|shard|hash|range|lookup|unique|host|gpg|pgp|kms|issue|project|redis|s"
        r"|translation|flag|query|lock|map) key",
    ),
    ("", r"(?:existing|pull|tls|cert|external|sealed)(?: [a-z]+)? secret"),
    ("", r"^(?:is|has|show|hide|forgot|min|max|allow|enable)(?: [a-z]+)* (?:password|token)"),
    (
        "password",
        r"[a-z]*pass ?(?:word|wd|phrase)|passcode|\w+ (?:pwd?|psw)|(?:root|bind|db|admin)pw|psk",
    ),
    ("password", r"(?:require|ssh|store|key|db|srcstore|deststore)pass|masterauth|rediscli auth"),
    ("password", r"passwort|kennwort|senha|contrasena|wachtwoord"),
    (
        "password",
        r"(?:db|database|user|admin|root|smtp|imap|mail|email|redis|mysql|pg|postgres|mongo|s?ftp"
        r"|ssh|sudo|become|auth|default|proxy|ldap|bind|store|keystore|key|wifi|vpn|login) pass",
    ),
    ("api_key", r"[a-z]*api ?key"),
    ("secret", r"\w+ secret|(?:client|app|jwt)secret"),
    (
        "secret",
        r"(?:secret|access|private|priv|signing|encryption|master|license|auth|account|app|shared"
        r"|application|subscription|service|role|admin|preshared|hmac|aes|jwt|fernet|unseal) ?key",
    ),
    ("token", r"\w+ token|(?:auth|access|refresh|api|identity|id|bot|session)token|d?sonar login"),
    (
        VAGUE,
        r"key|key data|secret|token|pass|pwd?|auth|cred(?:ential)?s?|pat|salt|pepper"
        r"|(?:docker ?config ?json)",
    ),
)

_SIGNS = (
    r"[\"']?,?\s{1,40}\"?(?:--)?value\"?(?: ?[:=]| )",  # A name and its value as two fields
    r"\" ?\{\s{1,40}(?:[^\n{}]{1,80}\n\s{0,40}){0,3}?default {0,20}=",  # A Terraform variable
    r": [|>]-?\r?\n[ \t]{1,40}",  # A YAML block
    r":-",  # A default in the shell
    r"[\"']?[\])]? (?:\|\||\?\?|or|[!=]==?) (?=[\"'])",  # A default or a comparison in code
    r"(?:\\?[\"'`]\]?|\*\*|\[\]| \[[^\]\n]{1,30}\])?[ \t]{0,20}+"
    r"(?:(?:: ?&?[sS]tr(?:ing)? ?| string )?\??=>?|:=|:(?:\*\*(?= ))?)",
    r"(?:</key>\s{0,40}<string|\")?>(?=[^<\n]{1,200}</)",
    r"[\"'](?:, ?| |\)\.(?:fill|type|send_?keys)\()(?=[\"'])",
    r"\((?=[\"'][^\n\"']{1,99}[\"']\))",
    r"[ \t]",
)
_ASSIGNMENT = rf"[\w.-]{{0,30}}+(?P<sign>(?:{'|'.join(_SIGNS)})[ \t]{{0,20}}+)(?![=:])"
_CUES = (
    *(
        "pass",
        "pw",
        "_psw",
        "sonar.login",
        "secret",
        "token",
        "key",
        "cred",
        "auth",
        "psk",
        "_pat",
        "_salt",
        "_pepper",
    ),
    *("dockerconfigjson", "kennwort", "senha", "contrasena", "wachtwoord"),
)
_NAME_BACKWARDS = re.compile(r"[\w.-]{1,64}(?: (?:ipa|ssecca|terces)\b)?", re.IGNORECASE)
_VALUE = re.compile(
    r"""[bN@]?(?P<quote>\\?["'`])(?P<quoted>(?:[^\n\\]|\\.)+?)(?P=quote)"""
    # A bare value ends where its line, its element, its link or the next setting begins.
    r"""|["']?(?P<bare>(?:(?!\\[nr"]|</|\)\]\(|[&;,][A-Za-z_.]{2,30}(?: [A-Z][a-z]{1,20}){0,3}=)"""
    r"""[^\s"'`])++)"""
)
_JUDGED_LENGTH = 160  # Reading no more of a value until it proves secret keeps the work linear.
_REST = re.compile(r"[^\s\"'`]+")
# Names and numbers with punctuation between them, and at least one bracket or a leading operator.
_EXPRESSION = re.compile(
    r"(?=[\w.$:>?!-]*[(\[{<]|[*&!]{1,2}[a-z_.]+$)"
    r"(?:(?<![\w)\]}])(?:[$@]?[A-Za-z_]\w*+|\d++)|[-.,:;=()\[\]{}<>?!+*/&|])++"
)
# A variable, constant or type that is named for a secret: new_password, SecretStr, user.key.
_REFERENCE = re.compile(
    r"(?:[A-Za-z]+[_.])+(?i:password|passwd|pass|pwd?|secret|token|key|value|input|hash)\d?"
    r"|(?:[a-z]\w*\.)*[A-Z][A-Za-z\d]*(?:Key|Token|Str|String|Types?|Field)"
    r"|[a-z]+(?:[A-Z][a-z]+)*(?:Password|Pass|Pwd?|Secret|Token|Key|Value|Input|Hash)|password\d"
)
_ATTRIBUTE = re.compile(
    r"(?:self|this|os|env|process|settings|config|args|var|local|data|module|secrets|req|request"
    r"|random_\w+|aws_\w+)(?:\.[\w-]+)+"
)
_SETTING_END = re.compile(
    r"[ \t]{0,40}(?:[\r\n#]|\\n|$)|[;&]|,[a-z.]{1,30}=[^\s,)]{1,60}+(?![,)])"
    r"| \w{1,30}=|</|[\"'`](?!\w)"
)
_PHRASE = re.compile(r"[a-z]{2,12}(?: [a-z]{2,12}){3,9}(?=[ \t]{0,9}(?:[\r\n]|$))")
_SLUG = re.compile(r"[a-z][a-z\d]*(?:[-_.:/][a-z\d]+)+")
_SIDE_BY_SIDE = re.compile(r"[\"'],? ?|.*\(|[\"']\)? [!=]=+ ")
_MESSAGE_WORDS = frozenset({"must", "should", "is", "not", "characters", "required", "see", "ask"})
_USER = re.compile(r"(?i)\b(?:user(?:name)?|uid|login|email)[\"']? ?[:=] ?[^\s/]")
_LOGIN = re.compile(r"[\w.@-]+[:/]([^:/]+)")
_DIRECTIVE = re.compile(
    r"-.*|[A-Z\d_]+_[A-Z\d]+|[a-z]+(?:P|-p)assword|(?:requirepass|masterauth|rootpw|bindpw)"
)


class _Assignment(NamedTuple):
    name: str
    kind: str
    sign: str
    value: str
    quoted: bool
    ends_setting: bool
    """Nothing follows that would make the value part of a sentence or an expression."""

    @property
    def in_environment(self) -> bool:
        return self.name.isupper() and self.sign in ("=", ":-")


def is_secret_name(name: str) -> bool:
    """Whether a value kept under this name is a credential: `db_password`, `apiKey`, `token`."""
    return kind_of(name) not in ("", VAGUE) or name.lower() in ("secret", "token", "credentials")


@lru_cache(maxsize=1024)
def kind_of(name: str) -> str:
    """The kind of credential that the name suggests, or "" for none."""
    words = " ".join(_NAME_WORD.findall(name[-100:])).lower()
    for kind, ending in _KINDS:
        if re.search(rf"(?:^| )(?:{ending}){_QUALIFIERS}", words):
            return kind
    return ""


def is_reference(value: str) -> bool:
    """Whether the value is code that names a secret kept elsewhere."""
    return bool(_REFERENCE.fullmatch(value) or _ATTRIBUTE.fullmatch(value))


def find_named(text: str, lowered: str) -> Iterator[Secret]:
    """Find values given to secret names. `lowered` is the text in lower-case ASCII."""
    for cue in _CUES:
        at = lowered.find(cue)
        while at >= 0:
            resume = at + len(cue)
            if sign := re.compile(_ASSIGNMENT).match(lowered, resume):
                secret = _assigned_secret(text, sign)
                if secret:
                    yield secret
                resume = secret.stop if secret else sign.start("sign")
            at = lowered.find(cue, resume)


def _assigned_secret(text: str, sign: re.Match[str]) -> Secret | None:
    name_stop, limit = sign.start("sign"), sign.end() + _JUDGED_LENGTH
    backwards = _NAME_BACKWARDS.match(text[max(0, name_stop - 72) : name_stop][::-1])
    name = backwards[0][::-1] if backwards else ""
    if sign["sign"].isspace() and not _DIRECTIVE.fullmatch(name):
        return None  # A sentence, which has its own rules.
    kind = kind_of(name)
    if kind == VAGUE and _follows_user(text, name, name_stop):
        kind = "password"
    if text.endswith(f":{name}", 0, name_stop) and sign["sign"] == ":":
        return None  # One part of an ARN or of a Redis key
    if name == "PASS" and sign["sign"] == ": ":
        return None  # A test runner's report
    value = _VALUE.match(text, sign.end(), limit) if kind else None
    if not value:
        return None
    quoted = bool(value["quoted"])
    start = value.start("quoted" if quoted else "bare")
    phrase = _PHRASE.match(text, start) if kind == "password" and not quoted else None
    if phrase and looks_like_passphrase(phrase[0]):
        return Secret(kind, *phrase.span())
    literal = value["quoted"] or _without_punctuation(value["bare"])
    if len(literal) < 4 or is_placeholder(value["quoted"] or value["bare"]):
        return None
    in_connection_string = sign["sign"] == "=" and text.endswith(f";{name}", 0, name_stop)
    if not (quoted or in_connection_string) and _is_code(value["bare"], text[value.end() : limit]):
        return None
    stop = start + len(literal)
    ends_setting = _SETTING_END.match(text, stop) is not None
    if not _is_secret(_Assignment(name, kind, sign["sign"], literal, quoted, ends_setting)):
        return None
    if not quoted and value.end() == limit and (rest := _REST.match(text, limit)):
        stop = rest.end()
    return Secret("secret" if kind == VAGUE else kind, start, stop)


def _follows_user(text: str, name: str, name_stop: int) -> bool:
    """Next to a user's name, `pass` and `pwd` can only be short for password."""
    is_short_form = name.lower() in ("pass", "pwd", "pw") and name not in ("PASS", "PWD")
    return is_short_form and _USER.search(text, max(0, name_stop - 80), name_stop) is not None


def _without_punctuation(bare: str) -> str:
    """Drop what closes the surrounding code or sentence, but not the value's own brackets."""
    bare = bare.rstrip(",;:.")
    return bare if any(bracket in bare for bracket in "([{") else bare.rstrip(",;:.)]}")


def _is_code(bare: str, following: str) -> bool:
    """`hash(raw)` and `row[2]` are code. `Tr0ub(4dor9)` is not, nor a bracket that never closes."""
    if not _EXPRESSION.fullmatch(bare):
        return False
    if bare.endswith(("(", "[", "{", ",")) or bare[0] in "*&!":
        return True
    line = bare + following.partition("\n")[0]
    return any(bracket in line for bracket in ")]}>")


def _is_secret(found: _Assignment) -> bool:
    """The vaguer the name and the syntax, the more the value itself must look like a secret."""
    kind, value = found.kind, found.value
    is_label = ":" in found.sign and found.name.istitle()
    in_sentence = not found.quoted and (found.sign.isspace() or is_label)
    if is_ordinary(value, in_sentence and not (found.sign.isspace() and found.ends_setting)):
        return False
    if value.lower() == found.name.lower() or _ATTRIBUTE.fullmatch(value):
        return False
    if not found.quoted and not found.in_environment and is_reference(value):
        return False
    if kind == VAGUE:
        return _fits_vague_name(found)
    if " " in value:
        return _is_phrase(found) and (kind == "password" or found.name.isupper())
    if _SIDE_BY_SIDE.fullmatch(found.sign):
        # Strings side by side, or passed to a function, are as often the names of fields.
        is_literal = looks_like_password(value) or (
            "_" not in value and looks_like_passphrase(value)
        )
        return is_literal and not is_reference(value)
    return _fits_password(found) if kind == "password" else _fits_key(found)


def _is_phrase(found: _Assignment) -> bool:
    """A passphrase, as opposed to a label or a message about a password."""
    words = found.value.lower().split()
    if any("passw" in word for word in words) or len(words) > 8:
        return False
    is_message = found.value[0].isupper() and not FUNCTION_WORDS.isdisjoint(words)
    return found.in_environment or not (is_message or _MESSAGE_WORDS.intersection(words))


def _fits_password(found: _Assignment) -> bool:
    value = found.value
    if found.quoted or found.in_environment or found.name.startswith("-"):
        return True
    if not is_identifier(value):
        return looks_like_password(value) or looks_like_passphrase(value) or found.ends_setting
    if value.islower() and value.isalpha() and looks_like_passphrase(value):
        return True
    if found.sign.startswith(" ") and "=" in found.sign:  # An INI file, or a variable in code
        return found.ends_setting and (
            looks_like_passphrase(value) or (value.isalpha() and len(value) >= 8)
        )
    return found.ends_setting and ("." not in value or looks_like_passphrase(value))


def _fits_key(found: _Assignment) -> bool:
    value = found.value
    if len(value) < 6 or not value.isascii():
        return False
    if looks_random(value):
        return True
    if value.isdigit():
        return False
    # People choose their own signing secrets, but tokens and API keys are issued to them.
    chosen = found.kind == "secret" or found.name.isupper()
    if found.in_environment or (chosen and found.quoted and not is_identifier(value)):
        return True
    if is_identifier(value):
        is_literal = found.quoted or (found.ends_setting and found.sign.strip() == ":")
        return is_literal and len(value) >= 12 and not value.isupper() and "." not in value
    return looks_like_password(value) or (looks_like_passphrase(value) and found.ends_setting)


def _fits_vague_name(found: _Assignment) -> bool:
    """`key` and `token` also name dictionary keys, ids and pieces of text."""
    name, value = found.name.lower().lstrip("-_"), found.value
    if name.endswith(("auth", "creds", "credentials")) and _is_encoded_login(value):
        return True
    if "key" in name:
        # Hashes and UUIDs are what most lower-case `key` fields hold.
        is_variable = found.quoted and found.sign == " = " and name == "key"
        is_telling = found.name.isupper() or is_variable or not (value.islower() or value.isupper())
        return is_telling and looks_random(value, shortest=16) and ":" not in value
    if name in ("secret", "pass", "pwd", "pw") and found.in_environment:
        return True
    if name.endswith(("secret", "pass", "pwd", "pw")):
        if _SLUG.fullmatch(value) and not looks_random(value):
            return name != "secret" and name.isalpha() and looks_like_password(value)
        return looks_like_password(value) or (
            (found.quoted or found.ends_setting) and looks_like_passphrase(value)
        )
    if name.endswith(("auth", "creds", "credentials")) and (login := _LOGIN.fullmatch(value)):
        return looks_like_password(login[1]) and not is_ordinary(login[1])
    return looks_random(value, shortest=16) or (
        found.in_environment and looks_like_strong_password(value)
    )


def _is_encoded_login(value: str) -> bool:
    """Docker and npm keep `user:password` in base64."""
    try:
        decoded = binascii.a2b_base64(value.rstrip("=") + "==")
    except ValueError:
        return False
    return re.fullmatch(rb"[!-~]+:[!-~]{3,}\n?", decoded) is not None
