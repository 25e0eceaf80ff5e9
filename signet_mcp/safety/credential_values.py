"""Tell a real secret from a placeholder, a technical term, a word, or code that only names one."""

import re
from typing import NamedTuple


class Secret(NamedTuple):
    kind: str
    start: int
    stop: int


_PLACEHOLDER = re.compile(
    r"""(?ix)
      \[redacted | ^(?:<.*> | \[.*\] | \{.*\} | \(.*\) | __.*__ | %\w+% | @\w+@)$
    | ^\\?\$(?:[a-z_]+|(?-i:[A-Z_][A-Z0-9_]*)|\d|env:\w+)$ | [$\#]\{ | ^\\?\$\( | \$\([a-z_]{2}
    | ^\$[\d.,]+(?:/|$) | \{\{ | (?<![a-z\d])\{[\w.]*\} | %\(\w+\)s
    | ^ENC[\[(] | ^\$ANSIBLE_VAULT
    | ^%[sr]$ | ^[<`] | ^[\W_]*$ | x{4} | \*{3} | \.{3} | … | •{3}
    | (?<![a-z0-9])(?:your(?!\ own)|placeholder|redacted|dummy|insert|replace|todo|tbd|fixme)
      (?![a-z0-9])
    | ^your | ^(?:an?[_-])?(?:example|sample|fake|mock)(?:[_-][a-z_-]+)?$ | [_ -]here$
    | ^(?:change|replace)[_-]?(?:me|it|this)(?:[_-][a-z_-]+)?$
    | ^not[_-](?:a[_-])?(?:real|set|used|needed)
    | ^[a-z]+(?:-[a-z]+)?-(?:key|token|secret|password|credentials)$
    | (?-i:^[A-Z][A-Z\d_]*_(?:PASS(?:WORD)?|PWD?|KEY|TOKEN|SECRET)$ | ^![A-Za-z][a-z]+$)
    | ^[a-z]{2,4}-123(?:4|45|456)?$ | ^\d+\.\d+$ | ^os\.environ\b
    | ^(?:op|vault|env|file|ssm|secret|keyring|keychain|arn):
    """
)
# A value made only of these words describes a secret: "my_api_key", "new password", "None".
_GENERIC = re.compile(
    r"""(?ix)(?:(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|credentials?|auth|api|access
    |refresh|client|private|bearer|user(?:name)?|a(?=[ -])|my|the|some|new|old|test|db|value
    |string|str|bytes
    |text|int|bool(?:ean)?|any|none|null|nil|undefined|true|false|yes|no|required|optional|hidden
    |passwort|kennwort|contraseña|mot\ de\ passe|senha|wachtwoord|пароль
    |empty|unset|foo|bar|baz|abc|xyz|xxx)[ _.-]?){1,5}"""
)
_FACTORY_DEFAULTS = frozenset({"postgres", "mysql", "root", "admin", "guest", "minioadmin"})

FUNCTION_WORDS = frozenset(
    """a an the and or but nor not no of in on at to for from by with without as into onto via per
    is are was were be been being has have had do does did can cannot could may might must shall
    should will would it its this that these those there here i we you he she they me us them my our
    your their his her who what which when where while why how if unless until because since so than
    then too very also only just still now never always again already about above below after before
    between inside outside under over each every any all some both either more most less least
    whatever instead like see ask use one""".split()  # noqa: SIM905
)
# What people say about a password or a setting, as opposed to what they choose as one.
_DESCRIBING_WORDS = frozenset(
    """wrong right correct incorrect invalid valid weak strong short long blank same different fine
    okay good bad gone lost stale broken unknown known random unique secure insecure safe
    unsafe plain plaintext cleartext clear sensitive insensitive mandatory necessary
    temporary permanent default auto automatic manual prompt stdin input output field flag
    option options param parameter argument variable file path name hash digest salt reset
    change update login logout form page screen policy manager vault keychain keyring
    environment config basic local remote external internal include omit read write only
    once done off strict lax allow deny accept reject skip ignore trust peer ident number
    integer varchar char object array data raw body header cookie session current previous
    latest none nothing something anything somewhere elsewhere written given taken chosen
    forgotten sent kept set shown present absent available unavailable visible case time use
    user generated prod production staging dev development length minimum maximum confirm
    check verify await async lambda function return private public client server side
    obsolete nonsense readonly lowercase uppercase everywhere difficult whitespace gibberish
    incomplete inadequate immediate separate duplicate adequate rewritten undefined username
    candidate provided supplied entered
    """.split()  # noqa: SIM905
)
_PARTICIPLE = re.compile(r"[a-z]{2,11}[^e]ed")
_INFLECTED = re.compile(
    r"[a-z]{2,14}(?:ed|ly|[st]ion(?:al|s)?|[ae]nts?|[ai]ble|less|ives?|[cinrtu]al|ic|ous|ful|[ao]ry"
    r"|ity|ities|ness|[ae]nces?|izes?|[aio]t(?:es?|ors?))"
    r"|[a-z]{2,11}ing|[a-z]{2,8}[^su]s|(?:un|non|mis|over)[a-z]{3,9}"
)
_TERM = re.compile(
    r"""(?ix)
      (?:sha|md|aes|rsa|[hrep]s|utf|base|b|crc|blake|argon|pbkdf|pkcs|tls|ssl|oauth|fido|x|ed|ecdsa
        |curve|secp|nistp|p|chacha|poly|u?int|float|ipv|http|uuid|rfc|iso|fips|cp|latin|wpa|ntlm
        |python|node|java|es|win|arm|amd|v|h|utc|gpt|step|phase|route|office|log)
        [_-]?v?\d{1,5}(?:[a-z]{1,2}\d?)?
    | (?:ios|android|macos|ubuntu|windows|chrome|firefox|safari|react|next|vue|php|sprint)\d{1,3}
    | id_(?:rsa|ed25519|ecdsa)
    | [bsy]?crypt | yescrypt | hmac | gcm | cbc | scram | ldap | saml | oidc | jwt | totp | hex
    | 1password | [23]fa | auth0 | k8s | s3 | ec2 | i18n | a11y | e2e | base64url | keepass\w*
    | bitwarden | lastpass | \d+(?:ms|[smhdkx]|[kmg]i?b|min|bits?|bytes?|chars?|days?|st|nd|rd|th)
    """
)
_NOTATION = re.compile(
    r"""(?x)
      [~.]{0,2}/[a-z_.-]+(?:/.*)? | [~.]{1,2}/.* | [A-Z]:\\.* | \w+://.* | \.[a-z][a-z.]+  # Places
    | [a-z][a-z\d_.-]*(?:(?:/[a-z_][a-z\d_.-]*){2,}|/[a-z_.-]+)(?:\#\w+)?
    | (?:[A-Z]?[a-z]+/)+[A-Z]?[a-z]+
    | [\w./-]+\.(?:json|pem|key|txt|ya?ml|p12|pfx|jks|env|toml|ini|conf|md|py|[jt]sx?|go|rs|rb|sh
        |kdbx|gpg|enc|com|org|net|io|dev|internal|local)(?::\d+)?
    | [\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,} | @[a-z][\w/-]* | --?[a-z][a-z-]*(?:=.*)?
    | \d{4}-\d\d(?:-\d\d.*)? | [v^~]?\d+(?:\.[\dx]+)+(?:[:-]\w+)? | \d+[+%] | \d{1,3}-\d{1,3}
    | [A-Z]{2,8}(?:-\d+)+ | \#\d+ | [a-z]{2}-[a-z]+-\d[a-z]?  # Tickets and regions
    | \d+\+?-(?:char|digit|byte|bit|word|day|hour|minute)[a-z-]*
    | [A-Z][A-Z\d]*(?:_[A-Z\d]+)+ | (?i:n?(?:var)?char|string|text)\(\d+\)?
    | (?:String|Int|ID|Boolean)! | O\(.*
    | (?:required|nullable|sometimes)\|.* | \^[(\[].*  # Validation rules
    """
)
_IDENTIFIER = re.compile(r"[A-Za-z_]+|[A-Za-z_]\w*(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*)+!?")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PRONOUNCEABLE = re.compile(r"(?i)(?!.*[^aeiouy]{5})(?=.*[aeiouy])[a-z]{3,}")
_SCRAP = re.compile(r"(?i).|[^aeiouy]+")
_HEX = re.compile(r"(?i)(?=.*\d)[a-f\d-]+")
_SYMBOL = re.compile(r"[!@#$%^&*+?~=|]")
_SEPARATOR = re.compile(r"[-_./+ ]")
_JUDGED = 200  # The start of a long value is enough to tell.


def is_placeholder(value: str) -> bool:
    """Whether the value stands in for a secret: `<token>`, `${KEY}`, `xxxx`, `your-api-key`."""
    value = value[:_JUDGED].replace("%20", " ")
    return bool(
        value in _FACTORY_DEFAULTS or _PLACEHOLDER.search(value) or _GENERIC.fullmatch(value)
    )


def is_ordinary(value: str, in_sentence: bool = False) -> bool:
    """Whether the value is talk about a secret: `hashed`, `SHA-256`, a path, a date, `${KEY}`.

    In a sentence, so is any word with the ending of a verb, an adjective or an abstract noun.
    """
    value = value[:_JUDGED]
    if is_placeholder(value) or _NOTATION.fullmatch(value) or _TERM.fullmatch(value):
        return True
    parts = [part for part in _SEPARATOR.split(value.lower()) if part]
    words = [part for part in parts if not part.isdigit()]
    if not words or not all(part.isalnum() for part in words):
        return False
    if _TERM.fullmatch(words[0]) or _TERM.fullmatch("".join(parts[:2])):
        return not looks_random(value) or all(len(part) < 8 for part in parts)
    if len(words) < len(parts):
        return False  # `staging-2024` could well be a password.
    if len(words) == 2 and words[0].isalpha() and words[1].endswith("ed"):
        return True  # A compound adjective, such as `machine-generated`.
    ending = _INFLECTED if in_sentence else _PARTICIPLE
    return all(w in FUNCTION_WORDS or w in _DESCRIBING_WORDS or ending.fullmatch(w) for w in words)


def is_identifier(value: str) -> bool:
    """Whether the value could be a variable or an attribute, rather than a literal."""
    return _IDENTIFIER.fullmatch(value) is not None and not looks_random(value)


def looks_random(value: str, shortest: int = 12) -> bool:
    """Whether the value was generated: names and phrases consist mostly of pronounceable pieces."""
    value = value[:_JUDGED]
    if len(value) < shortest or " " in value:
        return False
    if _HEX.fullmatch(value):
        return True
    pieces = _PIECE.findall(value)
    length = sum(map(len, pieces))
    if length * 2 < len(value) or (len(pieces) < 4 and not value.isalnum()):
        return False
    spoken = sum(len(piece) for piece in pieces if _PRONOUNCEABLE.fullmatch(piece))
    digit_runs = sum(piece.isdigit() for piece in pieces)
    if digit_runs >= 2 and len(value) >= 24 and value.isalnum():
        return True
    one_case = value.islower() or value.isupper()
    if one_case and max(map(len, _SEPARATOR.split(value))) <= 8:
        return spoken * 4 < length  # Short parts, as in `k8s-prod-eu-west-1`
    if one_case:
        return spoken * 2 < length or (digit_runs >= 3 and len(pieces) * 5 > length)
    # Cut at its capitals, a random string leaves scraps, where a name leaves words.
    scraps = sum(not piece.isdigit() and _SCRAP.fullmatch(piece) is not None for piece in pieces)
    return spoken * 3 < length or (scraps + digit_runs >= 4 and len(pieces) * 10 > length * 3)


def looks_like_password(value: str) -> bool:
    """Whether letters come with digits or symbols, as in `hunter22`, or are plainly random."""
    if len(value) < 6 or " " in value or not any(map(str.isalpha, value)):
        return False
    mixed = any(map(str.isdigit, value)) or _SYMBOL.search(value.rstrip("!?*")) is not None
    return mixed or looks_random(value, shortest=8)


def looks_like_strong_password(value: str) -> bool:
    """Whether the value could hardly be a name, a host or an id: `Winter2026!`, `k9Lm2vQ8z`."""
    if len(value) < 8 or not looks_like_password(value):
        return False
    has_digit = any(map(str.isdigit, value))
    if value.islower() or value.isupper():
        return has_digit and _SYMBOL.search(value) is not None and "=" not in value
    return has_digit or looks_random(value, shortest=8)


def has_every_class(value: str) -> bool:
    """Whether the value has capitals, small letters, digits and a symbol, as policies demand."""
    classes = ("[A-Z]", "[a-z]", r"\d", r"[!#$%^&*]|@(?!.*\.)")
    return 8 <= len(value) <= 64 and all(re.search(pattern, value) for pattern in classes)


def looks_like_passphrase(value: str) -> bool:
    """Whether the value is unrelated words in a row: `correct-horse-battery`, or run together."""
    words = _SEPARATOR.split(value.lower())
    if not value.isascii() or not all(map(str.isalpha, words)):
        return False
    if len(words) == 1:
        return len(value) >= 12 and (value.islower() or len(_PIECE.findall(value)) >= 3)
    plain = sum(word in _DESCRIBING_WORDS or bool(_GENERIC.fullmatch(word)) for word in words)
    if " " in value and (len(words) < 4 or _INFLECTED.fullmatch(words[0])):
        return False
    return len(words) >= 3 and FUNCTION_WORDS.isdisjoint(words) and plain <= 1
