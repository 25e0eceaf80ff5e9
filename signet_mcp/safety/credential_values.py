"""Tell a real secret from a placeholder, or from code that only names one."""

import re

_PLACEHOLDER = re.compile(
    r"""(?ix)
      \[redacted | ^(?:<.*> | \[.*\] | \{.*\} | \(.*\) | __.*__ | %\w+% | @\w+@)$
    | ^\$(?:[a-z_]+|(?-i:[A-Z_][A-Z0-9_]*)|\d|env:\w+)$ | \$[{(] | ^\$[\d.,]+(?:/|$)
    | \{\{ | \{[\w.]*\} | %\(\w+\)s
    | ^%[sr]$ | ^[<`] | ^[\W_]*$ | x{4} | \*{3} | \.{3} | … | •{3}
    | (?<![a-z0-9])(?:your|placeholder|redacted|dummy|insert|replace|todo|tbd)(?![a-z0-9])
    | ^your | ^(?:an?[_-])?(?:example|sample|fake)(?:[_-][a-z_-]+)?$ | [_ -]here$ | ^change[_-]?me$
    | ^[a-z-]+-(?:key|token|secret)$
    | (?-i:^[A-Z_]+_(?:PASSWORD|KEY|TOKEN|SECRET)$ | ^![A-Z][a-z]+$)
    | ^[a-z]{2,4}-123(?:4|45|456)?$ | ^\d+\.\d+$ | ^os\.environ\b | ^oauth\d$
    | ^(?:op|vault|env|file|ssm|secret|keyring|arn):
    """
)
# A value made only of these words describes a secret: "my_api_key", "new password", "None".
_GENERIC = re.compile(
    r"""(?ix)(?:(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|credentials?|auth|api|access
    |refresh|client|private|bearer|user(?:name)?|my|the|some|new|old|test|db|value|string|str|bytes
    |text|int|bool(?:ean)?|any|none|null|nil|undefined|true|false|yes|no|required|optional|hidden
    |empty|unset|foo|bar|baz|abc|xyz|xxx)[ _.-]?){1,5}"""
)
_IDENTIFIER = re.compile(r"[A-Za-z_]+|[A-Za-z_]\w*(?:(?:\.|->|::)[A-Za-z_]\w*)+")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_DIGIT_RUN = re.compile(r"\d+")


def is_placeholder(value: str) -> bool:
    """Whether the value stands in for a secret: `<token>`, `${KEY}`, `xxxx`, `your-api-key`."""
    return bool(_PLACEHOLDER.search(value[:200]) or _GENERIC.fullmatch(value))


def is_identifier(value: str) -> bool:
    """Whether the value could be a variable or an attribute, rather than a literal."""
    return _IDENTIFIER.fullmatch(value) is not None and not looks_random(value)


def looks_random(value: str) -> bool:
    """Whether the value mixes its characters as generated keys do, and names do not."""
    if len(value) < 12 or " " in value:
        return False
    digits = _DIGIT_RUN.findall(value)
    mixed_digits = len(digits) >= 3 or sum(map(len, digits)) >= 6
    return mixed_digits or len(_CASE_CHANGE.findall(value)) * 5 > len(value)
