"""Credentials in sentences and tables: "the staging password is …", "log in as admin / …".

A candidate is a word that could be a secret. It is one if the words around it give it as one.
"""

import re
from collections.abc import Iterator

from signet_mcp.safety.credential_names import VAGUE, is_reference, kind_of
from signet_mcp.safety.credential_values import (
    Secret,
    has_every_class,
    is_ordinary,
    looks_like_passphrase,
    looks_like_password,
    looks_like_strong_password,
    looks_random,
)

_REACH = 160  # How far a value may stand from the word that names it.
_PASSWORD_CUES = (
    *("passw", "passph", "passc", "pasw", "pass ", "pass:", "pw", "pin ", "pin:", "mot de passe"),
    *("secret is", "login is", "creds", "kennwort", "contrase", "senha", "wachtwoord"),
)
_FOREIGN_CUES = ("ароль", "密码", "密碼", "パスワード", "비밀번호")
_OTHER_CUES = (
    *("key", "token", "secret", "credential", " pat ", " pat:"),
    *("admin", "crypted with", "auth "),
    *("login", "log in", "logs in", "logged in", "sign in", "user ", "username", "account"),
)

# The patterns are compiled on first use: hooks import this file, and few texts need them.
_WORD_START = r"(?<![!#-&)*+\--9;-_a-~])"
_WORD = r"(?P<bare>[!#-&*+\--9;-Z^_a-z~][!#-&(-_a-~]{3,}+)"
# Near a password: a quotation, a phrase that ends its sentence, or a word that is not plain.
_ANY_CANDIDATE = (
    r"""(?a)(?<!\w)(?:"([^"\n]{4,200}+)"|'([^'\n]{4,200}+)'|`([^`\n]{4,200}+)`|“([^”\n]{4,200}+)”"""
    r"|\*\*([^\s*]{4,200}+)\*\*)(?!\w)"
    r"|(?:(?<=is )|(?<=: ))(?P<phrase>[a-z]{2,12}+(?: [a-z]{2,12}+){3,7}+)(?=\.?(?:\n|$)|\. )"
    rf"|{_WORD_START}(?![A-Za-z][a-z]{{0,10}}+[.,:;!?)]{{0,2}}+(?![!-~])){_WORD}"
    r"|(?<=[ ](?:is|to) )(?P<plain>[a-z]{9,11}+)(?=[.,;]?(?:\n|$)|[.,;] )"
)
# Near a key or a login: a long word with a digit, or with capitals all through it.
_MIXED_CANDIDATE = (
    rf"{_WORD_START}(?=[!-~]{{8}})(?=[!#-&(-/:-_a-~]{{0,60}}+\d|(?:[a-z]{{0,6}}+[A-Z]){{5}}){_WORD}"
)
_NOUN = (
    r"(?:pass|pasw|pw|key|token|secret|cred|pat\b|pin\b|kennwort|senha|wachtwoord|contrase\?a)"
    r"[\w-]{0,30}+(?: code\b)?"
)
_NOUN_START_BACKWARDS = r"[\w.-]{0,60}+(?: [A-Za-z\d]{1,20}+)?"
_PASSWORD_NOUN = (
    r"(?ai)(?:\bpwd?|(?:wi-?fi|wpa2?|network) key|\b(?:my|the) pass|pasword|passwrd|contraseña"
    r"|de passe)$"
)
_MARKS = r"(?:[\s:=,(>*`\"'—–→：-]|```\w{1,9}\n){0,20}+"
_VERB = (
    r"(?:\b(?:is|was|are|be|reads|remains|becomes|ist|lautet|est?|é)|'s)"
    r"(?: (?:now|still|just|currently|actually|simply|always|literally|probably|this|here|below))?"
)
_CHANGE = r"\b(?:set|reset|chang|updat|rotat|switch|default)\w{0,3}\b"
_MODIFIER = (
    r"[`*\"']{0,2}(?: \([^()\n]{1,60}\))?"
    r"(?:,? (?:for|of|on|to|in|at|from|after|since|i|we|you|they|he|she|that|which|used"
    r"|de|del|du|für|para|do)"
    r"(?:'\w{1,2})?(?: (?!(?:is|was|are|and|but|lives|see)\b)[^\s;:]{1,60}+(?<![.!?])){0,12}?)?"
    r"(?: \([^()\n]{1,60}\))?"
)
# What may stand between a credential's name and its value.
_LINK = (
    rf"(?i){_MODIFIER}(?: ?{_VERB}| ?(?:will|should|must|might|may|could) be"
    rf"|\s?[:=：—–→]| ->?|[是为は는]){_MARKS}"
)
_CHANGED_TO = (
    rf"(?i){_MODIFIER}(?: (?:is|was|has|been|got|now)){{0,3}}(?: {_CHANGE})?(?: back)? to{_MARKS}"
)
# In "the label for the password is …", the password is not what is given.
_OBJECT_OF_PREPOSITION = r"\w (?:for|of|about) (?:the|an?|each|your) (?:\w{1,20} )?\Z"
_AFTERTHOUGHT = (
    rf"(?i)\b(?:it|(?:new|current|old|temp\w{{0,5}}) (?:one|value)|here it) ?{_VERB}{_MARKS}\Z"
    rf"|\b(?:use|try|enter|type|now|using|this one|new (?:one|value)|{_CHANGE} it to){_MARKS}\Z"
)
_NAMED_AFTER = (
    r"(?i)[\"'`*]{0,2} (?:is|as|for) (?:the|my|our|your|its|a) (?:[\w-]{1,20} ){0,3}?"
    r"(password|passphrase|(?:api|secret|access) key|token)\b(?! [a-z]{1,12}(?:er|ion|hash)\b)"
)
_LOGIN = (
    r"(?i)\b(?:log(?:s|ged)? ?in|sign ?in|cred(?:ential)?s?|account|user(?:name)?|pass(?:word)?)\b"
)
_LOGIN_GIVEN = (
    r"(?i)\b(?:log(?:s|ged)? ?in|sign ?in|cred(?:ential)?s?|pass(?:word)?|(?:test|demo) \w{4,7})\b"
    r"(?:(?: [^\n.]{1,60}?)?(?:[:=]| is| are| as| with| using))?[\s`\"'(]{1,3}\Z"
)
_AFTER_USER = (
    r"(?i)(?:\w[`\"']? [/|] |(?:\bas|@|\bwith|\buser\w{0,4}) ?\S{1,60} (?:with|and|using) )"
    r"[`\"']?\Z"
)
_USER_AND_PASSWORD = r"[A-Za-z][\w.@+-]{1,60}[:/]([^/:]{6,})"
_MESSAGE = r"\b(?:passw\w+|must|should|is|not|too|characters|required|in|by|or)\b"
_UNPUNCTUATED = r"(?!.*(?:%[\dA-F]{2}|\*\*|&\w+;|\w#\w+$(?<!\d)))[A-Za-z\d!@#$%^&*]+"
_CODE = (
    r"[a-z_.]{3}[A-Za-z_.]{0,60}[(\[]|(?:[a-z_.]{3,40}|[A-Z_]{4,40})=(?!=$)"
    r"|\w{1,40}(?:\(\)?$|\)[.,]|\]\()"
)
_TABLE_ROW = r"[ \t]{0,9}\|[^\n]{1,1000}+\n?"


def find_in_prose(text: str, lowered: str) -> Iterator[Secret]:
    """`lowered` is the text in lower-case ASCII, offset for offset."""
    if not text.isascii():
        for cue in _FOREIGN_CUES:  # Read as the English abbreviation, offset for offset.
            if cue in text:
                text = text.replace(cue, "pw".rjust(len(cue)))
                lowered = text.encode("ascii", "replace").lower().decode()
    for cues, pattern in ((_PASSWORD_CUES, _ANY_CANDIDATE), (_OTHER_CUES, _MIXED_CANDIDATE)):
        for start, stop in _near(cues, lowered):
            while candidate := re.compile(pattern).search(text, start, stop):
                group = candidate.lastindex or 0
                secret = _judge(text, lowered, *candidate.span(group), not candidate.lastgroup)
                if secret:
                    yield secret
                # A quotation or a phrase that is no secret itself may hold one.
                has_words = not secret and " " in candidate[group]
                start = candidate.start(group) + 1 if has_words else candidate.end()
    if "|" in text:
        yield from _find_in_tables(text)


def _near(cues: tuple[str, ...], text: str) -> list[list[int]]:
    """Stretches around the cues that end at a space, merged so that none is read twice."""
    offsets = [at for cue in cues if cue in text for at in _offsets(text, cue)]
    merged: list[list[int]] = []
    for at in sorted(offsets):
        if merged and at + _REACH <= merged[-1][1]:
            continue
        space = text.find(" ", at + _REACH)
        stop = len(text) if space < 0 else space + 1
        if merged and at - _REACH // 2 <= merged[-1][1]:
            merged[-1][1] = stop
        else:
            merged.append([max(0, at - _REACH // 2), stop])
    return merged


def _offsets(text: str, cue: str) -> Iterator[int]:
    at = text.find(cue)
    while at >= 0:
        yield at
        at = text.find(cue, at + len(cue))


def _judge(text: str, lowered: str, start: int, stop: int, quoted: bool) -> Secret | None:
    if text.endswith("...", start, stop):
        return None  # Cut short, as examples are
    value = text[start:stop] if quoted else text[start:stop].rstrip(".,;:?)")
    stop = start + len(value)
    is_plain = value.isalpha() and value.islower() and not is_ordinary(value, in_sentence=True)
    could_be = quoted or is_plain or value.isdigit() or looks_like_password(value)
    if not (could_be or looks_like_passphrase(value)):
        return None
    reach = max(0, start - _REACH)
    before, after = text[reach:start], text[stop : stop + _REACH // 2]
    pair = re.fullmatch(_USER_AND_PASSWORD, value)
    if pair and _is_login(before, pair):
        return Secret("password", start + pair.start(1), stop)
    kind = _kind_given(before, lowered[reach:start], value, after, quoted)
    if not kind or re.match(_CODE, value) or is_reference(value[:_REACH]):
        return None
    if is_ordinary(value, in_sentence=not quoted):
        return None
    return Secret(kind, start, stop)


def _is_login(before: str, pair: re.Match[str]) -> bool:
    """Whether `name/word` or `name:word` is a user and a password, rather than a path or a tag."""
    if is_ordinary(pair[1]) or re.match(_CODE, pair[1]):
        return False
    if has_every_class(pair[1]):
        return True
    is_given = re.search(_LOGIN_GIVEN, before) or pair[0].startswith(("admin", "root"))
    return bool(is_given) and _is_paired_password(pair[1])


def _last_sentence(before: str) -> str:
    return re.split(r"[.!?]\s|\n\n", before)[-1]


def _is_paired_password(value: str) -> bool:
    return looks_like_strong_password(value) or bool(re.fullmatch(r"[a-z]{5,}\d{2,4}", value))


def _kind_given(before: str, lowered: str, value: str, after: str, quoted: bool) -> str:
    """The kind of credential that the surrounding words make of the value, or ""."""
    for noun in reversed(list(re.finditer(_NOUN, lowered))[-3:]):
        lead = re.match(_NOUN_START_BACKWARDS, before[: noun.start()][::-1])
        kind = _kind_of_noun(before[noun.start() - len(lead[0] if lead else "") : noun.end()])
        if kind and _is_given_as(kind, before, noun, value, after, quoted):
            return _reported(kind)
    if (named := re.match(_NAMED_AFTER, after)) and _stands_out(kind_of(named[1]), value):
        return _reported(kind_of(named[1]))
    return "password" if _is_unnamed_password(before, value, after) else ""


def _is_given_as(
    kind: str, before: str, noun: re.Match[str], value: str, after: str, quoted: bool
) -> bool:
    """The looser the link between the noun and the value, the more the value must stand out."""
    between = before[noun.end() :]
    changed = re.fullmatch(_CHANGED_TO, between) and re.search(_CHANGE, before, re.IGNORECASE)
    if changed or re.fullmatch(_LINK, between):
        is_subject = not re.search(_OBJECT_OF_PREPOSITION, noun.string[: noun.start()])
        ends_clause = not re.match(r" (?!and|but|for|on)\w", after)
        return _fits(kind, value, quoted, ends_clause) and (is_subject or _stands_out(kind, value))
    if re.fullmatch(_MARKS, between):
        return _fits_next_to(kind, value, before, quoted)
    return _stands_out(kind, value) and bool(re.search(_AFTERTHOUGHT, between))


def _is_unnamed_password(before: str, value: str, after: str) -> bool:
    """A password after a user's name, or one with every class of character."""
    is_login = re.search(_AFTER_USER, before) and re.search(_LOGIN, _last_sentence(before))
    if is_login and (_is_paired_password(value) or (" / " in before[-4:] and _is_one_word(value))):
        return True
    stands_alone = not before.endswith("(") and not after.startswith(")")
    return stands_alone and has_every_class(value) and bool(re.fullmatch(_UNPUNCTUATED, value))


def _is_one_word(value: str) -> bool:
    return value.islower() and looks_like_passphrase(value)


def _kind_of_noun(noun: str) -> str:
    """`noun` is a name with the word before it, if there is one."""
    if re.search(r"(?:\bPIN|^pin|(?:door|sim|card|admin|my) pin|pin code)(?: code)?$", noun):
        return "pin"
    if re.search(_PASSWORD_NOUN, noun):
        return "password"
    qualifier, _, name = noun.rpartition(" ")
    if name == "PASS":
        return ""  # A test runner's report
    if name.lower() in ("pass", "creds", "credentials") and kind_of(noun) == VAGUE:
        return "login"
    kind = kind_of(noun if name.isalpha() else name)
    # A bare `key` is a field, and a primary key may be a database's or a cloud account's.
    if kind == VAGUE and "key" in name.lower() and qualifier.lower() in ("", "primary"):
        return ""
    return kind


def _reported(kind: str) -> str:
    return {VAGUE: "secret", "pin": "password", "login": "password"}.get(kind, kind)


def _fits(kind: str, value: str, quoted: bool, ends_clause: bool) -> bool:
    """For a value that the sentence gives as the credential."""
    if kind == "pin":
        return value.isdigit() and len(value) <= 8
    if kind != "password":
        if value.isupper() and re.fullmatch(r"[A-F\d]{16}|[A-F\d]{40}", value):
            return False  # The id of a GPG key
        is_phrase = looks_like_passphrase(value) and (value.isalpha() or quoted) and value.islower()
        chosen = kind in ("secret", "login") and (looks_like_strong_password(value) or is_phrase)
        return chosen or looks_random(value, shortest=12 if kind == "api_key" else 16)
    if value.isdigit():
        return ends_clause
    if quoted and " " in value:
        return value.islower() and len(value.split()) >= 3 and not re.search(_MESSAGE, value)
    if quoted and "_" not in value:
        return True
    if value.isalpha() and value.islower():
        return ends_clause or looks_like_passphrase(value)
    return looks_like_password(value) or ((quoted or ends_clause) and looks_like_passphrase(value))


def _fits_next_to(kind: str, value: str, before: str, quoted: bool) -> bool:
    """For a value straight after the noun, where the rest of a compound noun could also stand."""
    if kind != "password" or before.rstrip(" `\"'").endswith(("\n", ",")):
        return _stands_out(kind, value)
    if value.isdigit() and len(value) >= 6:
        return "(" not in before[-2:]
    if looks_like_password(value) or "(" in before[-2:]:
        return looks_like_password(value)
    is_given = re.search(r"(?i)\b(?:with|user\w{0,4}|login|role)\b", _last_sentence(before))
    return bool(is_given) and _fits(kind, value, quoted, ends_clause=True)


def _stands_out(kind: str, value: str) -> bool:
    """For a value that is only near the noun."""
    if kind in ("password", "login"):
        return _is_paired_password(value)
    is_commit = len(value) == 40 and value.islower() and kind == VAGUE
    return kind != "pin" and looks_random(value, shortest=20) and not is_commit


def _find_in_tables(text: str) -> Iterator[Secret]:
    """A Markdown cell under a heading, or beside a label, that names a credential."""
    headings: list[str] = []
    previous_stop = -1
    for row in re.finditer(f"(?m)^{_TABLE_ROW}", text):
        cells = list(re.compile(r"\|[ `*]{0,80}+([^|\n]*)").finditer(text, *row.span()))
        values = [cell[1].rstrip(" `*\r") for cell in cells]
        if row.start() != previous_stop:
            headings = values
        previous_stop = row.end()
        for column, (cell, value) in enumerate(zip(cells, values, strict=True)):
            labels = [*headings[column : column + 1], *values[column - 1 : column]]
            for kind in map(kind_of, labels):
                if kind and _fits(kind, value, False, False) and not is_ordinary(value):
                    yield Secret(_reported(kind), cell.start(1), cell.start(1) + len(value))
