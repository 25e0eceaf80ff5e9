"""Credentials that their position gives away: in a command, URL, header, statement or call.

Every pattern has bounded repetitions, which keeps a scan linear, and is compiled on first use.
Its last group is the value.
"""

import re
import string
from collections.abc import Callable, Iterator
from typing import NamedTuple

from signet_mcp.safety.credential_values import (
    Secret,
    is_identifier,
    is_ordinary,
    is_placeholder,
    looks_like_passphrase,
    looks_like_password,
    looks_like_strong_password,
    looks_random,
)


def _is_literal(value: str) -> bool:
    return not is_ordinary(value)


def _is_filled_in(value: str) -> bool:
    """For a position that can hold nothing but a secret."""
    return not is_placeholder(value)


def _is_chosen(value: str) -> bool:
    return (looks_like_password(value) or looks_like_passphrase(value)) and not is_ordinary(value)


def _is_strong(value: str) -> bool:
    return looks_like_strong_password(value) and not is_ordinary(value)


def _is_key(value: str) -> bool:
    return looks_random(value, shortest=16) and not is_ordinary(value)


def _is_header_value(value: str) -> bool:
    is_word = is_identifier(value) and (len(value) < 12 or "_" in value)
    return not is_word and not is_ordinary(value)


class _Position(NamedTuple):
    """A pattern that is tried on a text that has one of the `cues`: whole words, or punctuation."""

    cues: tuple[str, ...]
    pattern: str
    accepts: Callable[[str], bool]
    kind: str


def _at(
    cues: str, pattern: str, accepts: Callable[[str], bool] = _is_literal, kind: str = "password"
) -> _Position:
    return _Position(tuple(cues.split("|")), pattern, accepts, kind)


_STRING = r"""(?:'([^'\n]{3,256}+)'|\\?"([^"\n]{3,256}?)\\?")"""
_BARE = r"""([^\s"'`]{4,256}+)"""
_ARGUMENT = rf"(?:{_STRING}|(?![-<>|&]){_BARE})"
_WORD = r"""(?:'[^'\n]{0,99}+'|"[^"\n]{0,99}+"|[^\s"'`|;&]{1,200}+)"""
_GAP = r"(?:[ \t]|\\\r?\n){1,20}+"
# The rest of one command: it ends with its line, a pipe, or the sentence that goes on around it.
_OPTIONS = rf"(?:{_GAP}(?!(?:and|then|but|or)\b)(?:{_WORD}){{1,3}}+(?<![,.])){{0,16}}?{_GAP}"
_USER = r"[\w.@+\\$-]{1,64}+"
_GROUPS = "www-data|nogroup|staff|users|wheel|docker"  # `-u` also takes user:group.
_PARAMETER = r"""(?:'[^'\n]{0,200}+'|"[^"\n]{0,200}+"|[\w.$]{1,40}+)\s{0,9},\s{0,40}"""


def _command(programs: str, before: str, accepts: Callable[[str], bool] = _is_literal) -> _Position:
    """The argument that follows `before` among the options of one of the `programs`."""
    pattern = rf"\b(?:{programs})\b[\w.-]{{0,20}}+{_OPTIONS}{before}{_ARGUMENT}"
    return _at(programs, pattern, accepts)


_WITH_OPTIONS = (
    _command("mysql|mysqldump|mysqladmin|mysqlimport|mysqlsh|mariadb|7z|7za|rar|unrar", "-p"),
    _command(
        "mongo|mongosh|mongodump|mongorestore|mongoexport|mongoimport", r"-p[ =](?!\d{1,5}\b)"
    ),
    _command("twine|cqlsh|cypher|rabbitmqadmin|useradd|rdesktop|ncftpput|wsk|amqp", "-p[ =]"),
    _command("login", r"-p[ =](?!\d{1,5}\b)"),
    _command("redis|valkey|keydb", "-a "),
    _command("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|ldappasswd", "-w ?"),
    _command("sqlcmd|bcp|isql|osql|tsql|ipmitool|zip|unzip", "-P ?"),
    _at("mosquitto", rf"mosquitto_[a-z]{{2,3}}{_OPTIONS}-P {_ARGUMENT}"),
    _command("keygen", "-[NP] "),
    _command("openssl", "(?:-k |-pass(?:in|out|word)? [\"']?pass:)"),
    _command("plink|pscp|putty", "-pw "),
    _command("smbclient|rpcclient|smbget|net", r"(?:-U ?|--user=)[\"']?[\w.@\\/-]{1,64}%"),
    _command("lftp", rf"-u [\"']?{_USER},"),
    _command("http|https|xh", rf"(?:-a|--auth)[ =][\"']?{_USER}:"),
    _command("ab|hey|wrk", rf"-[Aa] [\"']?{_USER}:"),
    _command("nuget|doctl|codecov", "-[kt] ", _is_key),
    _command("snmpwalk|snmpget|snmpset", "-[cAX] "),
    _command("ssm", "--value[ =]", _is_strong),
    _at("security", rf"security \w{{3,6}}-[\w-]{{1,20}}{_OPTIONS}-[wpP] {_ARGUMENT}"),
    _at(
        "secret|secrets", rf"secrets? (?:set|create){_OPTIONS}(?:--body|-b|--value)[ =]{_ARGUMENT}"
    ),
    _at("secret", rf"--secret-string[ =]{_ARGUMENT}"),
    _at("sshpass", rf"sshpass -p ?{_ARGUMENT}"),
    _at(
        "htpasswd|mosquitto",
        r"passwd(?=(?: -\w{1,5}){0,3} -\w{0,4}b)(?: -\w{1,5}){1,4}+"
        rf"(?: {_WORD}){{1,2}} {_ARGUMENT}",
    ),
    _at(
        "curl|user|creds| -u",
        r" (?<!push )(?:-[a-zA-Z]{0,5}[uU] ?|--(?:proxy-)?user[ =]|--[a-z-]{0,5}creds[ =])[\"']?"
        rf"(?!\d+:)([\w.@+\\$-]{{0,64}}+):(?!(?:\1|\d{{1,5}}|{_GROUPS})(?!\S)|/){_BARE}",
    ),
    _at(
        "curl",
        r" (?:-[a-zA-Z]{0,5}?u ?|--user[ =])[\"']?([\w.+/=-]{16,256}+):",
        _is_key,
        "token",
    ),
    # Whatever the program, `-p` after a user's name is seldom a port or a path.
    _at(" -p ", rf" (?:-[uU]|--user(?:name)?) {_WORD}{_OPTIONS}-[pP] {_ARGUMENT}", _is_strong),
    _at(
        "echo|printf",
        rf"(?:echo|printf)(?: -n| [\"']%s(?:\\n)?[\"'])? {_ARGUMENT} ?\| ?[^\n|]{{0,120}}?"
        r"(?:sudo -\w?S|-stdin\b|--with-token|--passphrase-fd|--data-file=-|secret create)",
    ),
    _at("sudo|stdin|token", rf"(?:sudo -S|-stdin|--with-token)[^\n<]{{0,80}}<<< ?{_ARGUMENT}"),
)

_WITHOUT_OPTIONS = (
    _at("chpasswd", rf"echo [\"']?{_USER}:{_BARE}[\"']? ?\| ?(?:sudo )?chpasswd"),
    _at("chpasswd", rf"chpasswd <<< ?[\"']?{_USER}:{_BARE}"),
    _at("kinit", rf"echo {_ARGUMENT} ?\| ?kinit"),
    _at("rabbitmqctl", rf"(?:add_user|change_password|authenticate_user) {_WORD} {_ARGUMENT}"),
    _at("wpa", rf"wpa_passphrase {_WORD} {_ARGUMENT}"),
    _at("wpa", rf"wpa-psk {_ARGUMENT}"),
    _at("net", rf"net user?(?: {_WORD}){{1,4}}? (?![/\\]){_ARGUMENT}", _is_strong),
    _at("xfreerdp|cmdkey|signtool|schtasks", rf" /(?:r?p|pass)[: ]{_ARGUMENT}"),
    _at("nmcli|mysqladmin", rf"(?:nmcli|mysqladmin){_OPTIONS}password {_ARGUMENT}"),
    _at("mc", rf"mc (?:alias set|config host add)(?: {_WORD}){{3}} {_ARGUMENT}"),
    _at("vault", rf"vault (?:login|operator unseal) {_ARGUMENT}", _is_key, "token"),
    _at("securestring", rf"-SecureString (?:-String |-AsPlainText |-Force ){{0,3}}{_STRING}"),
    _at("auth", rf"AUTH (?:[a-z]{{1,20}} )?{_ARGUMENT}", _is_chosen),
    _at("stats", rf"stats auth {_USER}:{_BARE}"),
    _at("setuser", rf"(?i)acl setuser [^\n>]{{1,80}}>{_BARE}"),
    _at("snmp", rf"snmp-server community {_ARGUMENT}"),
    _at(
        "enable|username",
        rf"(?:enable|username {_USER}[ \w]{{0,14}}?) (?:secret|password) \d {_BARE}",
    ),
)

_CONNECTION_STRINGS = (
    _at(
        "@",
        r"://[^\s:/\"'<>\[]{0,128}+:(?!\d{1,5}[/?#,]|port\b)"
        r"([^\s/\"<>]{1,256}|[^\s@\"<>]{1,64})@(?!sha\d*[:/])[\w\[$]",
        _is_filled_in,
    ),
    _at("@", r"://(?<!ssh://)([\w-]{20,256}+):?@\w", _is_key, "token"),
    _at("tcp|unix", r":(?<=\w:)(?!//)([^\s\":]{3,128})@(?:tcp|unix)\(", _is_filled_in),
    _at(
        "sqlplus|expdp|impdp|sqlldr|rman|oracle",
        r"(?:(?:sqlplus|expdp|impdp|sqlldr|rman target)(?: -\w{1,9}){0,3} (?:userid=)?"
        r"|jdbc:oracle:\w{3,4}:)[\"']?\w{1,40}/\"?([^\s@\"'`]{4,128})",
    ),
    # user:password@host, and address:password
    _at("@", r":(?<=\w:)([^\s:/@\"']{6,64}+)@(?!sha\d)[\w-]{1,64}+[.:/]\w", _is_strong),
    _at("@", r"@[a-z-]{1,60}+(?:\.[a-z]{2,20}+){1,2}+:([^\s:/\"']{8,64}+)(?![:/])", _is_strong),
    _at("pwd|password", r";(?i:pwd|password)=(?:\{([^\n}]{4,128})\}|([^\n;\"'={]{4,64});)"),
)

_HEADERS_AND_ADDRESSES = (
    _at(
        "authorization",
        r"(?i)authorization[\\\"'\] ]{0,4}[:=,]>?[\\\"'` ]{0,4}"
        r"(?:bearer|basic|token|bot|ssws|oauth|splunk|[\w-]{0,12}key) +([\w.~+/|:-]{6,}+=*+)",
        _is_header_value,
        "auth_header",
    ),
    _at(
        "authorization|bearer",
        r"(?i)(?:authorization[\\\"']{0,2}: ?[\\\"']{0,2}|bearer +)([\w.~+/|-]{16,}+=*+)",
        _is_key,
        "auth_header",
    ),
    _at(
        "cookie|curl|sessionid|jsessionid|phpsessid|sid",
        r"(?i)(?:sess|sid\b|remember)[\w.]{0,12}+=([\w%.:+/-]{16,}+=*+)",
        _is_key,
        "token",
    ),
    _at(
        "hooks|webhooks|webhookb2",
        r"(?:hooks\.slack\.com/[a-z]{1,12}|hooks\.zapier\.com/hooks/catch|office\.com/webhookb2"
        r"|discord(?:app)?\.com/api/webhooks/\d{1,24})/([\w@/-]{14,})",
        _is_filled_in,
        "webhook",
    ),
    _at(
        "http|https|sig",
        r"[?&](?i:sig|x-amz-signature|x-goog-signature|code|key|appid)=([\w%+/=-]{24,})",
        _is_key,
        "token",
    ),
)

_CREDENTIAL_FILES = (
    _at(  # .pgpass
        "5432|5433|6432|pgpass|:*:",
        r":(?<=[\w*]:)(?:\d{4,5}|\*):(?:[a-zA-Z_][\w-]{0,63}+|\*):[\w.@*-]{1,64}+:" + _BARE,
    ),
    _at(  # .netrc
        "login",
        r"(?:machine \S{1,99}|default)\s{1,20}login \S{1,99}\s{1,20}password " + _ARGUMENT,
    ),
    _at("password", rf"\n[ \t]{{0,20}}user(?:name)? \S{{1,99}}\s{{1,20}}password {_ARGUMENT}"),
    _at(
        "backup|recovery",
        r"(?i:backup|recovery) codes?(?: (?:is|are|for [\w ]{1,30}))?:?\s{1,9}"
        r"((?:(?=[a-zA-Z-]{0,12}\d)\w{4,10}(?:-\w{4,6}){0,4}(?:[\s,]{1,4}(?=[a-zA-Z-]{0,12}\d))?){1,16}+)",
        lambda codes: len(codes) >= 8 and _is_literal(codes),
        "secret",
    ),
    _at(  # .htpasswd and /etc/shadow
        ":$|sha|ssha",
        r":(?<=\w:)((?:\$(?:apr1|2[aby]|[156y])\$|\{S?SHA\})[\w./$+=]{20,200})",
        _is_filled_in,
    ),
    _at(
        "openvpn",
        r"BEGIN OpenVPN Static key V1-----\s{1,9}([a-f0-9]{32}(?:\s{1,9}[a-f0-9]{32}){0,15})",
        _is_filled_in,
        "private_key",
    ),
    _at(
        "mnemonic|seed|recovery",
        r"(?i:mnemonic|seed[ _]?(?:phrase|words)|recovery phrase)(?: is)?[\"':=\s]{1,6}"
        r"((?!(?:[a-z]{3,8} ){0,11}(?:the|and|for|with|are|not)\b)"
        r"[a-z]{3,8}(?: [a-z]{3,8}){11,23})\b",
        _is_filled_in,
        "secret",
    ),
)

_STATEMENTS_AND_CALLS = (
    _at("identified", rf"(?i)identified (?:with \w{{1,40}} (?:by|as) |(?-i:BY) ){_STRING}(?!\.\w)"),
    _at("identified", rf"(?i)(?:user|to) \S{{1,99}} identified by (?:{_STRING}|([^\s;]{{4,128}}))"),
    _at("password", rf"(?i)set password(?: for \S{{1,99}})? ?= ?(?:password\()?{_STRING}"),
    _at("pragma", rf"(?i)pragma (?:re)?key ?= ?{_STRING}", _is_filled_in),
    _at(  # A user's name and then a password
        "auth|login|authenticate|httpbasicauth|httpdigestauth|setbasicauth|basicauth|basic"
        "|networkcredential|plaincredentials|usernamepasswordcredentials|credentials",
        r"(?:[aA]uth(?:enticate)?(?: ?= ?|: )?|login|(?<!get_)[cC]redentials?(?:\.basic)?)"
        rf"[(\[]\s{{0,40}}{_PARAMETER}{_STRING}",
    ),
    _at(
        "getconnection|mysqli|mysql|dbi|pdo|sequelize",
        r"(?:getConnection|mysqli?_connect|DBI->connect|new (?:PDO|mysqli|Sequelize))"
        rf"\(\s{{0,40}}(?:{_PARAMETER}){{2}}{_STRING}",
    ),
    _at(
        "jwt",
        rf"jwt\.(?:sign|verify|encode|decode)\((?:\{{[^\n}}]{{0,200}}\}}|\w{{1,40}}), {_STRING}",
        kind="secret",
    ),
    _at(
        "crypt|bcrypt|password",
        rf"(?:crypt(?:\.hash\w{{0,4}})?|password_hash)\(b?{_STRING}",
        _is_chosen,
    ),
)

_ALWAYS = (
    *_WITHOUT_OPTIONS,
    *_CONNECTION_STRINGS,
    *_HEADERS_AND_ADDRESSES,
    *_CREDENTIAL_FILES,
    *_STATEMENTS_AND_CALLS,
)
_CUES = {cue for position in (*_WITH_OPTIONS, *_ALWAYS) for cue in position.cues}
_WORD_CUES = frozenset(filter(str.isalnum, _CUES))
_OTHER_CUES = _CUES - _WORD_CUES
_WORD_BYTES = (string.ascii_lowercase + string.digits).encode()
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_INSERT = r"(?i)insert into \S{1,99} ?\(([^()]{1,400})\)\s{1,40}values ?\(([^\n]{1,600})"


def find_by_position(text: str, lowered: str) -> Iterator[Secret]:
    """`lowered` is the text in lower-case ASCII, offset for offset."""
    words = lowered.encode().translate(_ONLY_WORDS).decode().split()
    cues = _WORD_CUES.intersection(words).union(cue for cue in _OTHER_CUES if cue in lowered)
    if not cues:
        return
    for position in (*_WITH_OPTIONS, *_ALWAYS) if " -" in lowered else _ALWAYS:
        if not cues.isdisjoint(position.cues):
            for match in re.finditer(position.pattern, text):
                start, stop = match.span(match.lastindex or 0)
                if text[start - 1] not in "\"'":
                    stop = start + len(text[start:stop].rstrip(",;."))
                if position.accepts(text[start:stop]) and not _is_prose(text, start, stop):
                    yield Secret(position.kind, start, stop)
    if "password" in cues and "insert into " in lowered:
        yield from _find_inserted(text)


def _is_prose(text: str, start: int, stop: int) -> bool:
    """Whether a sentence goes on after the option: "docker login -p leaks the password"."""
    following = re.compile(r" ([a-z]{1,12})\b|[.,;]").match(text, stop)
    if text[start - 1] != " " or not following:
        return False
    goes_on = not following[1] or is_ordinary(following[1], in_sentence=True)
    return goes_on and is_ordinary(text[start:stop], in_sentence=True)


def _find_inserted(text: str) -> Iterator[Secret]:
    """The value that an INSERT statement gives to a column named `password`."""
    for statement in re.finditer(_INSERT, text):
        values = re.compile(r"\s*(?:N?'([^']*)'|[^,']+)\s*[,)]").finditer(text, *statement.span(2))
        for column, value in zip(statement[1].lower().split(","), values, strict=False):
            if column.strip(' \n"`') == "password" and value[1] and _is_literal(value[1]):
                yield Secret("password", *value.span(1))
