"""Today's code opens what each release stored, and honours what each release offered."""

import json
import shutil

import pytest

from signet_mcp.errors import SignetError
from tests.compatibility.release import FORGOTTEN, RELEASES, SECRET, interface, read_workspace

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda p: p.name)
CEILINGS, FLOORS = ("maximum", "maxLength", "maxItems", "maxProperties"), ("minimum", "minItems")


def breaks(old, new, place=""):
    """How `new` fails a program that was written against `old`."""
    if isinstance(old, list):
        return [f"{place}: {item} is gone" for item in old if item not in new]
    if not isinstance(old, dict):
        return [] if old == new else [f"{place}: {old} became {new}"]
    faults = []
    if isinstance(required := new.get("required"), list):
        faults += [
            f"{place}: {n} is now required" for n in required if n not in old.get("required", ())
        ]
    for key, value in old.items():
        if key in CEILINGS + FLOORS:
            limit = new.get(key, value)
            faults += [f"{place}: {key} tightened"] * (
                limit < value if key in CEILINGS else limit > value
            )
        elif key != "required":
            faults += (
                breaks(value, new[key], f"{place}/{key}")
                if key in new
                else [f"{place}/{key} is gone"]
            )
    return faults


def as_it_was(old, new):
    """`new` without the fields that have been added since `old`."""
    if isinstance(old, dict):
        return {key: as_it_was(value, new.get(key)) for key, value in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        return [as_it_was(*pair) for pair in zip(old, new, strict=True)]
    return new


def test_a_removal_or_a_new_demand_is_a_break_and_an_addition_is_not():
    old = {"properties": {"a": {"type": "integer", "maximum": 5}}, "required": ["a"]}

    assert breaks(old, {"properties": {"a": {"type": "integer"}, "b": {}}}) == []
    assert breaks(old, {"properties": {}}) == ["/properties/a is gone"]
    assert breaks(old, old | {"required": ["a", "b"]}) == [": b is now required"]
    assert len(breaks(old, {"properties": {"a": {"type": "string", "maximum": 4}}})) == 2


@each_release
def test_its_tools_commands_and_settings_still_work(release):
    assert breaks(json.loads((release / "interface.json").read_text()), interface()) == []


@each_release
@pytest.mark.parametrize("way", ["workspace", "export"])
def test_what_it_stored_opens_whole(signet, home, release, way):
    expected = json.loads((release / "contents.json").read_text())
    if way == "workspace":
        shutil.rmtree(signet.workspace.root)
        shutil.unpack_archive(release / "home.tar.xz", home)
        key = {"SIGNET_SECRETS_KEY_FILE": str(home / ".config" / "signet" / "vault.key")}
        check = f'test "$TOKEN" = {SECRET}'
        used = signet.run("secret", "exec", "--secret", "TOKEN", "--", "sh", "-c", check, env=key)
        assert used.returncode == 0, used.stderr
    else:
        assert signet.json("import", "memories", release / "export.jsonl")["rejected"] == 0

    reads = read_workspace(signet, expected["corrected"])
    assert as_it_was(expected["reads"], reads) == expected["reads"]
    agent = signet.client()
    assert agent.search("which database", all_projects=True)[0] == expected["corrected"]
    [project] = agent.call("project_list")["projects"]
    with pytest.raises(SignetError, match="forgotten"):
        agent.store(FORGOTTEN, project=project["id"])
