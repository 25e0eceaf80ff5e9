"""Rules and candidates: reading, accepting, rewording, retiring and enforcing them."""

from typing import Any

from starlette.responses import Response

from signet_mcp.dashboard.request import PageRequest, route
from signet_mcp.dashboard.wording import Action, Notice, caution, done, named, reworded


def browse(page_request: PageRequest) -> Response:
    filters = {name: page_request.query.get(name) for name in ("status", "project")}
    page = page_request.page_of("rule_page", **filters)
    return page_request.show("rules", projects=page_request.projects(), **page)


def read(page_request: PageRequest) -> Response:
    page = page_request.call("rule_page", id=page_request.id)
    return page_request.show("rule", rule=page["rules"][0], days=page["days"])


def new(page_request: PageRequest) -> Response:
    return page_request.show("rule_new", projects=page_request.projects())


def add(page_request: PageRequest) -> Response:
    project = page_request.form.get("project") or None
    rule = _write(page_request, project=project, scope="project" if project else "global")
    return page_request.go_to(f"/rules/{rule['id']}", *_written("Added", rule))


def reword(page_request: PageRequest) -> Response:
    [old] = page_request.call("rule_page", id=page_request.id)["rules"]
    scope = "global" if "everywhere" in page_request.form else None
    rule = _write(page_request, instead_of=page_request.id, scope=scope)
    notices = _written("Reworded as", rule)
    if (old["enforced"] and not rule["enforced"]) or (old["pauses"] and not rule["pauses"]):
        enforce = Action("Enforce it…", f"/rules/{rule['id']}/enforce")
        notices.append(caution("In its new words it reminds, and stops no call.", enforce))
    return _back(page_request, rule, *notices)


def _write(page_request: PageRequest, **arguments: str | None) -> dict[str, Any]:
    triggers = [each for each in page_request.form.get("applies_to", "").split(",") if each.strip()]
    text = page_request.form.get("text")
    return page_request.call("rules_add", text=text, applies_to=triggers, **arguments)


def _written(verb: str, rule: dict[str, Any]) -> list[Notice]:
    notices = [done(f"{verb} {named(rule['text'])}.", Action("Open it", f"/rules/{rule['id']}"))]
    if rule["status"] == "candidate":
        accept = Action("Accept it", f"/rules/{rule['id']}/accept", {})
        notices.append(caution("It permits something, so it waits for you.", accept))
    # The rest is about the memory that a rule rests on, or is said just above.
    cautions = (each for each in rule["warnings"] if each.startswith(("Removed", "Not checked")))
    return [*notices, *map(reworded, cautions)]


def accept(page_request: PageRequest) -> Response:
    rule = page_request.call("rules_accept", id=page_request.id)
    if rule["status"] != "active":
        cause = f"{named(rule['text'])} stays retired: you took it back later."
        return _back(page_request, rule, caution(cause, Action("Add it anew", "/rules/new")))
    undo = Action("Retire it", page_request.link(f"/rules/{rule['id']}/retire"), {})
    return _back(page_request, rule, done(f"Accepted {named(rule['text'])}.", undo))


def retire(page_request: PageRequest) -> Response:
    rule = page_request.call("rules_retire", id=page_request.id)
    verb = "Dismissed" if page_request.query.get("status") == "candidate" else "Retired"
    undo = Action("Make it a rule after all", page_request.link(f"/rules/{rule['id']}/accept"), {})
    return _back(page_request, rule, done(f"{verb} {named(rule['text'])}.", undo))


def _back(page_request: PageRequest, rule: dict[str, Any], *notices: Notice) -> Response:
    """A list's forms carry its `status`."""
    if "status" in page_request.query:
        return page_request.back_to_list("/rules", *notices)
    return page_request.go_to(f"/rules/{rule['id']}", *notices)


def replay(page_request: PageRequest) -> Response:
    replayed = page_request.call("rules_replay", id=page_request.id)
    return page_request.show("rule_enforce", **replayed)


def enforce(page_request: PageRequest) -> Response:
    rule = page_request.call("rules_enforce", id=page_request.id)
    undo = Action("Stop enforcing", f"/rules/{rule['id']}/relax", {})
    return _back(page_request, rule, done(f"Enforcing {named(rule['text'])}.", undo))


def relax(page_request: PageRequest) -> Response:
    rule = page_request.call("rules_relax", id=page_request.id)
    return _back(page_request, rule, done(f"No longer enforcing {named(rule['text'])}."))


ROUTES = [
    route("/rules", browse),
    route("/rules", add, "POST"),
    route("/rules/new", new),
    route("/rules/{id}", read),
    route("/rules/{id}", reword, "POST"),
    route("/rules/{id}/accept", accept, "POST"),
    route("/rules/{id}/retire", retire, "POST"),
    route("/rules/{id}/enforce", replay),
    route("/rules/{id}/enforce", enforce, "POST"),
    route("/rules/{id}/relax", relax, "POST"),
]
