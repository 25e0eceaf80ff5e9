"""Today's code opens what each release stored, and honours what each release offered."""

import json
import re
import shutil

import httpx2
import pytest

from signet_mcp.errors import SignetError
from tests.compatibility.release import (
    ERASED,
    FORGOTTEN,
    RELEASES,
    SECRET,
    claim,
    interface,
    read_local,
    read_workspace,
)
from tests.dashboard.conftest import running_dashboard
from tests.support.product import eventually

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda p: p.name)
# The folder 0.1.0 is from before the first release, and holds less.
each_full_release = pytest.mark.parametrize(
    "release", sorted(path.parent for path in RELEASES.glob("*/routes.json")), ids=lambda p: p.name
)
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


def unpack(release, signet, home):
    shutil.rmtree(signet.workspace.root)
    shutil.unpack_archive(release / "home.tar.xz", home)
    signet.configure("secrets.key_file", str(home / ".config" / "signet" / "vault.key"))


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
        unpack(release, signet, home)
        check = f'test "$TOKEN" = {SECRET}'
        used = signet.run("secret", "exec", "--secret", "TOKEN", "--", "sh", "-c", check)
        assert used.returncode == 0, used.stderr
    else:
        assert signet.json("import", "memories", release / "export.jsonl")["rejected"] == 0

    reads = read_workspace(signet, expected["corrected"])
    assert as_it_was(expected["reads"], reads) == expected["reads"]
    agent = signet.client()
    assert agent.search("which database", all_projects=True)[0] == expected["corrected"]
    [project] = [each for each in agent.call("project_list")["projects"] if each["name"] == "app"]
    with pytest.raises(SignetError, match="forgotten"):
        agent.store(FORGOTTEN, project=project["id"])
    if removed := expected.get("removed"):
        check_still_removed(agent, project["id"], removed)
    if way == "workspace" and "local" in expected:
        assert as_it_was(expected["local"], read_local(signet)) == expected["local"]


def check_still_removed(agent, project, removed):
    with pytest.raises(SignetError, match=r"forgotten|erased"):
        agent.store(ERASED, project=project)
    assert agent.search("Marrowgate", all_projects=True) == []
    again = "Redis is where billing caches its totals"
    source = agent.store(again, project=project)
    with pytest.raises(SignetError, match=f"tombstoned.*{removed['claim']}"):
        agent.call("apply_ontology_ops", operations=[claim(source, again, "cache", "Redis")])


@each_full_release
def test_what_it_embedded_is_found_by_meaning(signet, home, real_model, release):
    unpack(release, signet, home)
    signet.use_model(real_model)
    agent = signet.client()
    eventually(
        lambda: not {"model_loading", "vectors_pending"} & {*agent.call("status")["degraded"]}
    )

    found = agent.call("memory_search", query="how often are customers charged?", all_projects=True)

    assert found["degraded"] == [] and "Invoices go out monthly" in found["hits"][0]["content"]


@each_full_release
def test_its_dashboard_routes_still_answer(signet, agent, release):
    saved = agent.store("Kept")
    with running_dashboard(signet) as url, httpx2.Client(trust_env=False, timeout=60) as browser:
        browser.base_url = url.partition("/?")[0]
        browser.get(url)
        token = re.search(r'name="form_token" value="([^"]+)"', browser.get("/memories/new").text)

        def is_routed(route):
            """A page may refuse the id or the form, with 400."""
            method, path = route.replace("{id}", saved).split()
            form = {"form_token": token[1]} if method == "POST" else None
            return browser.request(method, path, data=form).status_code in (200, 303, 400)

        routes = json.loads((release / "routes.json").read_text())
        assert [route for route in routes if not is_routed(route)] == []
        assert not is_routed("GET /nowhere") and not is_routed("POST /sessions")
