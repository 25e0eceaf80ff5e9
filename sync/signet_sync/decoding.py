"""Text from the bytes that editors, spreadsheets and shells really save."""

import codecs

from signet_sync.errors import SyncError

_MARKED = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Western text in a Windows code page has the odd accented letter; other scripts are mostly such.
_WESTERN_SHARE = 0.1


def decode(data: bytes) -> str:
    """With any byte order mark removed, and every line ending as LF."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeError as error:
        raise SyncError("its text is damaged or in mixed encodings; save it as UTF-8") from error
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKED:
        if data.startswith(mark):
            return encoding
    sample = data[:4096]
    if sample.count(0) > 1 + len(sample) / 500:  # A stray one is left for intake to replace.
        return _unmarked_utf16(sample)
    try:
        # Incrementally, so that a sample which ends inside a character still counts.
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeError:
        return _legacy_encoding(data)
    return "utf-8-sig"


def _unmarked_utf16(sample: bytes) -> str:
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) < len(sample) / 5 or min(even, odd) > len(sample) / 20:
        raise SyncError("it is not a text file")
    return "utf-16-be" if even > odd else "utf-16-le"


def _legacy_encoding(data: bytes) -> str:
    if any(pair in data for pair in (b"\xc3\xa9", b"\xe2\x80")):
        return "utf-8"  # With a stray byte, which must not turn all the rest into mojibake.
    high = len(data) - len(data.decode("ascii", "ignore"))
    if high <= len(data) * _WESTERN_SHARE:
        return "cp1252"
    from charset_normalizer import from_bytes  # Few files need it.

    if guess := from_bytes(data).best():
        return guess.encoding
    raise SyncError("its encoding is unknown; save it as UTF-8")
