import base64
import json
import re
import textwrap
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_mcp.secrets.redaction import Redactor

VALUE = 'p@ss w/örd?+"100%41"~' + "-long-enough-to-wrap" * 3
RAW = VALUE.encode()
SPELLINGS = {
    "plain": VALUE,
    "base64": base64.b64encode(RAW).decode(),
    "base64 wrapped": base64.encodebytes(RAW).decode().strip(),
    "base64 for URLs": base64.urlsafe_b64encode(RAW).decode().rstrip("="),
    "base64 in a URL": quote(base64.b64encode(RAW), safe=""),
    "hex": RAW.hex(),
    "hex upper": RAW.hex().upper(),
    "hex spaced": "\r\n".join(textwrap.wrap(RAW.hex(" "), 48)),
    "URL": quote(VALUE),
    "URL form": quote_plus(VALUE),
    "URL lower": re.sub("%..", lambda escape: escape[0].lower(), quote(VALUE, safe="")),
    "URL every byte": "%" + RAW.hex("%"),
    "JSON": json.dumps(VALUE)[1:-1],
}
any_value = st.text(st.characters(codec="utf-8"), min_size=8, max_size=40).filter(str.strip)


def redact(output, values, size):
    redactor = Redactor(values)
    reads = [output[start : start + size] for start in range(0, len(output), size)]
    return b"".join(map(redactor.feed, reads)) + redactor.finish()


@pytest.mark.parametrize("size", [1, 7, 4096])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_replaced_whatever_the_reads(spelling, size):
    output = f"5% a%20b <{SPELLINGS[spelling]}> 9%".encode()
    assert redact(output, {"KEY": VALUE}, size) == b"5% a%20b <[redacted:KEY]> 9%"


@given(any_value, st.binary(max_size=9), st.binary(max_size=9), st.integers(1, 50))
def test_base64_of_a_longer_text_is_caught_at_every_alignment(value, before, after, size):
    redacted = redact(base64.b64encode(before + value.encode() + after), {"KEY": value}, size)
    assert b"[redacted:KEY]" in redacted
    assert len(redacted.replace(b"[redacted:KEY]", b"")) <= (len(before) + len(after)) * 4 / 3 + 5


@given(any_value, st.lists(st.binary(max_size=12), min_size=2, max_size=4), st.integers(1, 20))
def test_where_reads_end_changes_nothing(value, gaps, size):
    output = value.encode().join(gaps)
    assert redact(output, {"KEY": value}, size) == redact(output, {"KEY": value}, len(output))


@given(st.binary(max_size=200), st.integers(1, 20))
def test_other_output_is_untouched(output, size):
    assert redact(output, {"KEY": VALUE}, size) == output


@pytest.mark.parametrize("size", [1, 100])
def test_secrets_that_overlap_leave_no_part_behind(size):
    values = {"SHORT": "abcdef", "LONG": "abcdef-ghijkl", "NEXT": "ghijkl-mnopqr"}
    output = b"<abcdef> <abcdef-ghijkl-mnopqr>"
    assert redact(output, values, size) == b"<[redacted:SHORT]> <[redacted:LONG]>"


def test_a_multi_line_value_is_caught_when_indented():
    output = b"key: |\r\n  first-line\r\n  second-line\r\nnext: 1"
    redacted = redact(output, {"PEM": "first-line\nsecond-line\n"}, 5)
    assert redacted == b"key: |\r\n  [redacted:PEM]\r\nnext: 1"


def test_only_a_possible_beginning_is_held_back():
    redactor = Redactor({"KEY": VALUE})
    assert redactor.feed(b"ready: p@ss") == b"ready: "
    assert redactor.feed(b"!\n") == b"p@ss!\n"
