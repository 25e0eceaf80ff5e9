"""Credentials that their own shape gives away: provider keys, JWTs and key blocks."""

import re
import string
from collections.abc import Iterator

from signet_mcp.safety.credential_values import Secret

_PROVIDER_KEYS = (
    r"sk-(?:ant|proj|svcacct|admin|or|lf)-[\w-]{20,}",  # Anthropic, OpenAI, OpenRouter, Langfuse
    r"sk[-_][A-Za-z0-9]{20,}[\w-]*",  # OpenAI, DeepSeek, Moonshot, ElevenLabs
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{24,}",  # Stripe
    r"sig_sk_[0-9a-f]{64}",  # Signet's own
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
    r"AKCp[A-Za-z0-9]{60,}|cmVmdGtu[A-Za-z0-9]{50,}|CLOJARS_[a-f0-9]{60}|oy2[a-z0-9]{43}\b",
    r"cio[A-Za-z0-9]{32}\b|sq[apu]_[a-f0-9]{40}|CCIPAT_\w{40,}|bk(?:ua|ct)_\w{30,}",  # Builds
    r"fm[12][ar]?_[\w+/=]{60,}|fo1_[\w-]{40,}|rnd_[A-Za-z0-9]{24,}|vc[pk]_[A-Za-z0-9]{24,}",
    r"npg_[A-Za-z0-9]{12,}|AVNS_[\w-]{15,}|LTAI[A-Za-z0-9]{16,20}\b|sha256~[\w-]{43}",
    r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b|pat-(?:na|eu)\d-[a-f0-9-]{36}|phx_[A-Za-z0-9]{40,}",
    r"EAA[A-Za-z0-9]{80,}|sl\.[\w.-]{100,}|ATBB[A-Za-z0-9]{28,}|dt0[cs]\d\d\.[A-Z0-9.]{80,}",
    r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}|sgp_\w{40,}|waka_[a-f0-9-]{36}",
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    r"(?:(?<=bot)|\b)\d{8,10}:AA[\w-]{32,}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]{0,38}\d)[\w-]{27,38}\b",  # Discord
)
# Patterns in this file are compiled on first use: hooks import it, and few texts need them.
_TOKEN = (
    "(?a)"
    # A key starts a word, or follows an escaped line break or a percent escape.
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=/bot))(?:"
    r"(?P<jwt>(?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]{8,}+){0,3})"
    r"|(?P<private_key>AGE-SECRET-KEY-1[A-Z0-9]{50,}|LS0tLS1CRUdJTiB[\w+/]{0,16}"
    r"(?:UFJJVkFURSBL|BSSVZBVEUgS0|QUklWQVRFIE)[\w+/=]{40,})"
    rf"|(?P<api_key>{'|'.join(_PROVIDER_KEYS)}))"
)
# An AWS secret key has no prefix of its own, but comes after its id.
_AWS_PAIR = r"AKIA[A-Z0-9]{16}[^\n]{0,40}?\n?(?<![\w+/])([A-Za-z0-9+/]{40})(?![\w+/])"
_BLANKED_OUT = re.compile(r"(?i)x{12}|[_-]your[_-]|[_-]here$")

# Every format above is an unbroken run of 16 or more of these. Prose has few such runs.
_TOKEN_BYTES = (string.ascii_letters + string.digits + "_-.+/=~:").encode()
_RUN_MASK = bytes(ord("x" if byte in _TOKEN_BYTES else " ") for byte in range(256))
_RUN = b"x" * 16

_BREAK = r"(?:\s|\\{1,2}[nr]|[\"',+>#])"  # Key blocks also come quoted, escaped and commented.
_KEY_BLOCK = (
    r"-----? ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-----?"
    rf"(?:{_BREAK}{{0,40}}+(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,100}}+){{0,4}}+"
    # Either a whole block, or what there is of one that was cut short.
    rf"(?:(?=[^-]{{0,100}}?(?:[A-Za-z0-9+/]{{16}}|(?<=\n)[A-Za-z0-9+/]{{4}}))[^-]++"
    rf"-----? ?END [A-Z0-9 ]{{1,50}}-----?"
    rf"|(?:{_BREAK}{{0,40}}+[A-Za-z0-9+/=]{{16,}}+)++)"
    r"|Private-Lines: \d+(?:\s++[A-Za-z0-9+/=]{16,}+)++"  # PuTTY
)


def find_formatted(text: str, lowered: str) -> Iterator[Secret]:
    """Find credentials by shape. `lowered` is the text in lower-case ASCII, offset for offset."""
    yield from _find_tokens(text, lowered)
    if "AKIA" in text:
        yield from (Secret("secret", *pair.span(1)) for pair in re.finditer(_AWS_PAIR, text))
    if "private" in lowered:
        for block in re.finditer(_KEY_BLOCK, text):
            yield Secret("private_key", *block.span())


def _find_tokens(text: str, lowered: str) -> Iterator[Secret]:
    mask = lowered.encode().translate(_RUN_MASK) + b" "
    start = mask.find(_RUN)
    while start >= 0:
        stop = mask.find(b" ", start)
        for match in re.compile(_TOKEN).finditer(text, start, stop):
            if match.lastgroup and not _BLANKED_OUT.search(match[0]):
                yield Secret(match.lastgroup, *match.span())
        start = mask.find(_RUN, stop)
