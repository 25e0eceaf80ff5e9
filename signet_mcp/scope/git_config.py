"""The remotes in a repository's `config`, by git's rules for case, quotes and comments."""

import re

_SECTION = re.compile(r'\[(?P<name>[\w.-]+)(?:\s+"(?P<subsection>(?:[^"\\]|\\.)*+)")?\]')
_URL = re.compile(r"url\s*=(.*)", re.IGNORECASE)
_PIECE = re.compile(r'"((?:[^"\\]|\\.)*+)"?|((?:[^"\\#;]|\\.)++)|[#;].*')
LONGEST_URL = 2000


def remote_urls(config: str) -> dict[str, str]:
    """By the remote's name. Of several URLs, git fetches from the first."""
    urls: dict[str, str] = {}
    remote = None
    for line in map(str.strip, config.removeprefix("\ufeff").split("\n")):
        if section := _SECTION.match(line):
            remote = section["subsection"] if section["name"].lower() == "remote" else None
            line = line[section.end() :].lstrip()
        url = _value(setting[1]) if (setting := _URL.match(line)) else ""
        if remote and 0 < len(url) <= LONGEST_URL and "\0" not in url:
            urls.setdefault(remote, url)
    return urls


def _value(written: str) -> str:
    unquoted = "".join(quoted or bare for quoted, bare in _PIECE.findall(written))
    return re.sub(r"\\(.)", r"\1", unquoted).strip()
