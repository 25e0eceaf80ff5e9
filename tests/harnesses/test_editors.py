import json
import tomllib
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from ruamel.yaml.compat import StringIO

from signet_sync.errors import SyncError
from signet_sync.harnesses.editors.document import EDITORS, Document

# ruamel cannot read back its own flow style for a word that starts with a colon.
WORDS = st.text("ab -#:,\"'\\/{}[]=é語😀", max_size=6).map(lambda word: word.lstrip(":"))
KEYS = st.sampled_from(["a", "b", "two words", "x.y", "é"])
VALUES = st.recursive(
    st.booleans() | st.integers(-9, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
SETTINGS = st.dictionaries(KEYS, VALUES, max_size=4)
OURS = {"command": "/opt/a b/signet", "args": ["serve", "--harness"]}


def as_yaml(data, flow):
    yaml, output = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.width = flow, 1000
    yaml.dump(data, output)
    return output.getvalue()


def commented(text, mark):
    lines = text.removesuffix("\n").split("\n")
    return "".join(f"{mark} above {n}\n{line} {mark} after {n}\n" for n, line in enumerate(lines))


STYLES = {
    "json-minified": ("json", lambda data: json.dumps(data, separators=(",", ":"))),
    "json-tabs": ("json", lambda data: json.dumps(data, indent="\t", ensure_ascii=False)),
    "json5": ("json5", lambda data: commented(json.dumps(data, indent=4), "//")),
    "toml": ("toml", lambda data: commented(tomlkit.dumps(data), "#")),
    "yaml-block": ("yaml", lambda data: commented(as_yaml(data, False), "#")),
    "yaml-mixed": ("yaml", lambda data: as_yaml(data, None)),
    "yaml-flow": ("yaml", lambda data: as_yaml(data, True)),
}


def opened(format, text):
    return Document(Path("config"), format, text.encode())


def collections(value, path=()):
    if isinstance(value, dict | list):
        yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from collections(member, (*path, key))


def is_subsequence(short, long):
    remaining = iter(long)
    return all(character in remaining for character in short)


@pytest.mark.parametrize("style", STYLES)
@given(settings=SETTINGS, choice=st.integers(0, 99), crlf=st.booleans(), bom=st.booleans())
def test_an_entry_comes_and_goes_without_disturbing_the_rest(style, settings, choice, crlf, bom):
    format, dump = STYLES[style]
    text = "\ufeff" * bom + dump(settings).replace("\n", "\r\n" if crlf else "\n")
    places = list(collections(settings))
    parent, members = places[choice % len(places)]
    path = (*parent, len(members) if isinstance(members, list) else "signet")

    document = opened(format, text)
    document.put(path, OURS)
    added = document.content.decode()
    assert opened(format, added).get(path) == OURS
    assert is_subsequence(text, added)
    assert "\r" not in text or added.count("\r\n") == added.count("\n")

    document.delete(path)
    assert document.get(()) == settings
    assert "".join(document.content.decode().split()) == "".join(text.split())


@given(SETTINGS, st.booleans())
def test_the_json5_parser_agrees_with_the_standard_one_on_json(settings, escaped):
    assert EDITORS["json5"].load(json.dumps(settings, ensure_ascii=escaped)) == settings


@pytest.mark.parametrize("format", EDITORS)
@given(text=st.text("{}[]:,\"'a1 \n#/*-=.&\\", max_size=20))
def test_any_text_is_edited_correctly_or_refused(format, text):
    try:
        document = opened(format, text)
        document.put(("servers", "signet"), OURS)
    except SyncError as error:
        assert "config" in str(error) and "\n" not in str(error)
    else:
        assert opened(format, document.content.decode()).get(("servers", "signet")) == OURS


def test_json5_keeps_its_dialect():
    document = opened("json5", "{\n  // mine\n  size: 0x10, /* } */\n  'it\\'s': [.5,],\n}\n")
    assert document.get(()) == {"size": 16, "it's": [0.5]}
    document.put(("on",), True)
    assert document.content.decode().endswith('[.5,],\n  "on": true,\n}\n')


def test_a_comment_in_strict_json_is_refused_with_its_line():
    with pytest.raises(SyncError, match=r"not valid JSON .*line 2"):
        opened("json", "{\n// note\n}")


@pytest.mark.parametrize(
    "text",
    [
        'servers = { mine = { command = "x" } }\n',
        'servers.mine.command = "x"\n[other]\n',
        '[servers]\nmine = { command = "x" }',
        '[servers.mine]\ncommand = "x"\n[other]\nnote = """\n[servers.signet]\n"""\n[servers.b]\n',
    ],
)
def test_toml_takes_an_entry_however_its_table_is_written(text):
    document = opened("toml", text)
    document.put(("servers", "signet"), OURS)
    servers = tomllib.loads(document.content.decode())["servers"]
    assert servers["signet"] == OURS and servers["mine"] == {"command": "x"}


def test_a_comment_after_our_toml_table_outlives_it():
    document = opened("toml", "a = 1\n\n[servers.signet]\nb = 2\n\n# Mine.\n[other]\n")
    document.delete(("servers", "signet"))
    assert document.content == b"a = 1\n\n# Mine.\n[other]\n"


@pytest.mark.parametrize(
    "text",
    [
        "servers:\n# nothing yet\nlast: 1\n",
        "servers: ~\nlast: 1",
        "---\nlast: 1\nservers:\n    mine:\n        note: |\n            text\n\n# end\n",
        "base: &base {a: 1}\nlast: 1\nservers:\n  mine: *base\n...\n",
        "last: 1\nservers:\n  mine:\n    args:\n    - a\n    -\n",
    ],
)
def test_yaml_takes_an_entry_however_its_table_is_written(text):
    document = opened("yaml", text)
    document.put(("servers", "signet"), OURS)
    document.put(("servers", "signet", "args"), ["changed"])
    data = YAML(typ="safe").load(document.content)
    assert data["servers"]["signet"] == OURS | {"args": ["changed"]} and data["last"] == 1


def test_an_edit_that_would_reach_through_a_yaml_alias_is_refused():
    document = opened("yaml", "servers: &all {a: 1}\nother: *all\n")
    with pytest.raises(SyncError, match="other settings would change"):
        document.put(("servers", "signet"), OURS)
