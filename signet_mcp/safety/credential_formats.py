"""Credentials that their own shape gives away: provider keys, key blocks, headers and URLs."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from signet_mcp.safety.credential_values import is_identifier, is_placeholder, looks_random


class Secret(NamedTuple):
    kind: str
    start: int
    stop: int


_PROVIDER_KEYS = (
    r"sk-(?:ant|proj|svcacct|admin|or|lf)-[\w-]{20,}",  # Anthropic, OpenAI, OpenRouter, Langfuse
    r"sk[-_][A-Za-z0-9]{20,}[\w-]*",  # OpenAI, DeepSeek, Moonshot, ElevenLabs
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{24,}",  # Stripe
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    r"gl(?:pat|ptt|dt|rt|cbt|oas|soat)-[\w-]{20,}(?:\.\w{2}\.\w{9}|\.\w{9})?",  # GitLab
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])|ABSK[A-Za-z0-9+/=]{60,}",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{40,}",  # Google
    r"xox[abeoprs]-[A-Za-z0-9-]{16,}|xapp-\d-[A-Za-z0-9-]{16,}",  # Slack
    r"npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{40,}|rubygems_[a-f0-9]{48}|dckr_(?:pat|oat)_[\w-]{20,}",
    r"hf_[A-Za-z0-9]{30,}|gsk_[A-Za-z0-9]{40,}|r8_[A-Za-z0-9]{30,}",  # Model hosts
    r"(?:xai|pplx|tvly|tvly-dev|csk)-[A-Za-z0-9]{30,}|nvapi-[\w-]{40,}|pcsk_\w{40,}",
    r"lsv2_(?:pt|sk)_\w{30,}",  # LangSmith
    r"SG\.[\w-]{16,}\.[\w-]{16,}|key-[a-f0-9]{32}\b|[a-f0-9]{32}-us\d\d?\b|xkeysib-[\w-]{60,}",
    r"SK[a-f0-9]{32}\b",  # Twilio
    r"do[opr]_v1_[a-f0-9]{64}|dapi[a-f0-9]{32}|HRKU-[\w-]{30,}|nfp_[A-Za-z0-9]{30,}",  # Hosting
    r"sbp_[a-f0-9]{40}|sb_secret_[\w-]{20,}|pscale_(?:tkn|pw|oauth)_[\w-]{30,}",  # Databases
    r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}|sq0(?:atp|csp)-[\w-]{22,}",  # Shopify, Square
    r"lin_api_[A-Za-z0-9]{30,}|(?:ntn|secret)_[A-Za-z0-9]{40,}|figd_[\w-]{30,}",  # Linear, Notion
    r"ATATT3[\w=-]{40,}|PMAK-[a-f0-9-]{50,}|pat[A-Za-z0-9]{14}\.[a-f0-9]{64}",  # Atlassian, Postman
    r"hv[sbr]\.[\w-]{24,}|dp\.(?:pt|st|sa|ct)\.[\w.-]{30,}|ops_eyJ[\w=-]{40,}",  # Secret managers
    r"pul-[a-f0-9]{40}|[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}|tskey-[a-z]+-[\w-]{20,}",
    r"sntry[su]_[\w+/=]{40,}|gl(?:sa|c)_[\w+/=]{32,}|NRAK-[A-Z0-9]{27}",  # Monitoring
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    r"(?:(?<=bot)|\b)\d{8,10}:AA[\w-]{32,}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]{0,38}\d)[\w-]{27,38}\b",  # Discord
)
_TOKEN = re.compile(
    # A key starts a word, or follows an escaped line break or a percent escape.
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=/bot))(?:"
    r"(?P<jwt>(?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]{8,}+){0,3})"
    r"|(?P<private_key>AGE-SECRET-KEY-1[A-Z0-9]{50,}|LS0tLS1CRUdJTiB[\w+/]{0,16}"
    r"(?:UFJJVkFURSBL|BSSVZBVEUgS0|QUklWQVRFIE)[\w+/=]{40,})"
    rf"|(?P<api_key>{'|'.join(_PROVIDER_KEYS)}))",
    re.ASCII,
)
_BLANKED_OUT = re.compile(r"(?i)x{12}|[_-]your[_-]|[_-]here$")

# Every format above is an unbroken run of 20 or more of these. Prose has few such runs.
_TOKEN_BYTES = (string.ascii_letters + string.digits + "_-.+/=~:").encode()
_RUN_MASK = bytes(ord("x" if byte in _TOKEN_BYTES else " ") for byte in range(256))
_RUN = b"x" * 20

_BREAK = r"(?:\s|\\{1,2}[nr]|[\"',+>#])"  # Key blocks also come quoted, escaped and commented.
_KEY_BLOCK = re.compile(
    r"-----? ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-----?"
    rf"(?:{_BREAK}{{0,40}}+(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,100}}+){{0,4}}+"
    # Either a whole block, or what there is of one that was cut short.
    rf"(?:(?=[^-]{{0,100}}?(?:[A-Za-z0-9+/]{{16}}|(?<=\n)[A-Za-z0-9+/]{{4}}))[^-]++"
    rf"-----? ?END [A-Z0-9 ]{{1,50}}-----?"
    rf"|(?:{_BREAK}{{0,40}}+[A-Za-z0-9+/=]{{16,}}+)++)"
    r"|Private-Lines: \d+(?:\s++[A-Za-z0-9+/=]{16,}+)++"  # PuTTY
)

# The cue that must be present, the kind, and a pattern over lower-cased text whose group is secret.
_IN_CONTEXT = tuple(
    (cue, kind, re.compile(pattern))
    for cue, kind, pattern in (
        (
            "://",
            "password",
            r"://[^\s:/@\"'<>\[]{0,128}+:(?!\d{1,5}[/?#,]|port\b)"
            r"([^\s/\"<>]{1,256}|[^\s@\"<>]{1,64})@[\w\[$]",
        ),
        (
            "authorization",
            "auth_header",
            r"authorization[\\\"'\] ]{0,4}[:=,][\\\"' ]{0,4}(?:bearer|basic|token|bot|apikey) +"
            r"([\w.~+/|:-]{6,}+=*+)",
        ),
        (" -u", "password", r" -u ?[\"']?[\w.@-]{1,64}:(?!\d+\b|/)([^\s\"']{4,256})"),
        (" --user", "password", r" --user[ =][\"']?[\w.@-]{1,64}:(?!\d+\b)([^\s\"']{4,256})"),
        ("mysql", "password", r"mysql\w{0,8} [^\n|;]{0,100}?(?<= )-p[\"']?([^\s\"'`]{4,256})"),
        ("sshpass", "password", r"sshpass -p ?[\"']?([^\s\"']{4,256})"),
        ("identified ", "password", r"identified (?:with \w{1,40} )?by '([^'\n]{4,256})'(?!\.)"),
        ("login ", "password", r"machine \S{1,99}\s{1,9}login \S{1,99}\s{1,9}password (\S{4,256})"),
        ("cookie: ", "token", r"cookie: [^\n]{0,200}?(?:sess|sid)[\w.]{0,12}=([\w%.+/-]{16,})"),
        ("hooks.slack", "webhook", r"hooks\.slack\.com/[a-z]{1,12}/([\w/]{20,})"),
        ("/webhooks/", "webhook", r"discord(?:app)?\.com/api/webhooks/\d{1,24}/([\w-]{30,})"),
        ("sig", "token", r"[?&](?:sig|x-amz-signature|x-goog-signature)=([\w%+/=]{32,})"),
    )
)
_BEARER = re.compile(r"bearer +([\w.~+/|-]{16,}+=*+)")


def find_formatted(text: str, lowered: str) -> Iterator[Secret]:
    """Find credentials by shape. `lowered` is the text in lower-case ASCII, offset for offset."""
    yield from _find_tokens(text, lowered)
    if "private" in lowered:
        yield from (Secret("private_key", *block.span()) for block in _KEY_BLOCK.finditer(text))
    if "bearer " in lowered:
        for match in _BEARER.finditer(lowered):
            value = text[slice(*match.span(1))]
            if looks_random(value) and not is_placeholder(value):
                yield Secret("auth_header", *match.span(1))
    for cue, kind, pattern in _IN_CONTEXT:
        if cue in lowered:
            for match in pattern.finditer(lowered):
                if _is_real(kind, text[slice(*match.span(1))]):
                    yield Secret(kind, *match.span(1))


def _is_real(kind: str, value: str) -> bool:
    is_word = kind == "auth_header" and is_identifier(value) and (len(value) < 12 or "_" in value)
    return not is_word and not is_placeholder(value)


def _find_tokens(text: str, lowered: str) -> Iterator[Secret]:
    mask = lowered.encode().translate(_RUN_MASK) + b" "
    start = mask.find(_RUN)
    while start >= 0:
        stop = mask.find(b" ", start)
        for match in _TOKEN.finditer(text, start, stop):
            if match.lastgroup and not _BLANKED_OUT.search(match[0]):
                yield Secret(match.lastgroup, *match.span())
        start = mask.find(_RUN, stop)
