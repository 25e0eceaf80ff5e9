import pytest

from signet_mcp.errors import SignetError
from signet_mcp.secrets.env_file import read_env_file

WRITTEN = r"""# Production

export API_KEY=abc123  # rotated in March
  SPACED = with spaces
PASSWORD='p#ss ${API_KEY} $word'
PADDED=YWJj==
URL="https://user:${API_KEY}@example.com/#top"
ESCAPED="one\ntwo é"
PEM="-----BEGIN KEY-----
AAAA
-----END KEY-----"
"""
MEANT = {
    "API_KEY": "abc123",
    "SPACED": "with spaces",
    "PASSWORD": "p#ss ${API_KEY} $word",
    "PADDED": "YWJj==",
    "URL": "https://user:abc123@example.com/#top",
    "ESCAPED": "one\ntwo é",
    "PEM": "-----BEGIN KEY-----\nAAAA\n-----END KEY-----",
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / ".env").write_bytes(content)
        return read_env_file(tmp_path / ".env")

    return read


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(read, encoding, newline):
    found = read(WRITTEN.replace("\n", newline).encode(encoding))
    assert (found.values, found.warnings) == (MEANT, [])


def test_each_doubtful_line_is_reported_without_its_value(read):
    found = read(b"A=first\n\nA=second\nEMPTY=\nsecond\nB=${ELSEWHERE}\nC=`ticked`\n")
    assert found.values == {"A": "second", "B": "${ELSEWHERE}", "C": "`ticked`"}
    assert [warning[:6] for warning in found.warnings] == [f"Line {n}" for n in range(3, 8)]
    assert "second" not in "".join(found.warnings)


@pytest.mark.parametrize("line", ['B="hunter2', "B: hunter2", "hunter2/x=y", "B='hunter2'x"])
def test_a_broken_line_refuses_the_file_by_its_number(read, line):
    with pytest.raises(SignetError, match=r"Line 3 of .* nothing was imported") as refusal:
        read(f"A=1\n\n{line}\n".encode())
    assert "hunter2" not in str(refusal.value)


def test_a_code_page_is_not_guessed(read):
    with pytest.raises(SignetError, match="Save it as UTF-8"):
        read("A=café".encode("cp1252"))
