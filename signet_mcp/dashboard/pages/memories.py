"""Searching, reading, adding, correcting, forgetting and recovering."""

from typing import Any

from starlette.responses import Response

from signet_mcp.dashboard.request import PAGE_SIZE, REASON, Visit, route

FILTERS = ("kind", "type", "tags", "since", "until", "project")
MOST_HITS = 200


def browse(visit: Visit) -> Response:
    filters: dict[str, Any] = {name: visit.query[name] for name in FILTERS if name in visit.query}
    filters["all_projects"] = "project" not in filters
    if "q" in visit.query:
        # One more than the page holds shows whether there is another.
        stop = visit.number() + PAGE_SIZE
        limit = min(stop + 1, MOST_HITS)
        found = visit.call("explain_search", query=visit.query["q"], limit=limit, **filters)
        rows, total = found["hits"][visit.number() : stop], len(found["hits"])
    else:
        found = visit.page_of("memory_list", pinned="pinned" in visit.query or None, **filters)
        rows, total = found["memories"], found["total"]
    projects = visit.call("project_list")["projects"]
    return visit.show(
        "memories", rows=rows, total=total, degraded=found["degraded"], projects=projects
    )


def new(visit: Visit) -> Response:
    return visit.show("memory_new", projects=visit.call("project_list")["projects"])


def add(visit: Visit) -> Response:
    form = visit.form
    stored = visit.call(
        "memory_store",
        content=form.get("content"),
        tags=form.get("tags"),
        pinned="pinned" in form,
        project=form.get("project") or None,
        scope="project" if form.get("project") else "global",
    )
    if stored["status"] == "withheld":
        return visit.go_to("/review", *stored["warnings"])
    outcome = "Saved." if stored["status"] == "stored" else "That was saved already."
    return visit.go_to(f"/memories/{stored['id']}", outcome, *stored["warnings"])


def read(visit: Visit) -> Response:
    row = visit.call("memory_get", id=visit.id, offset=visit.number("from"))
    return visit.show("memory", row=row, history=visit.call("memory_history", id=visit.id))


def correct(visit: Visit) -> Response:
    form = visit.form
    modified = visit.call(
        "memory_modify",
        id=visit.id,
        content=form["content"].replace("\r\n", "\n") if "content" in form else None,
        tags=form.get("tags"),
        reason=form.get("reason") or REASON,
    )
    outcome = "Corrected. The earlier version is kept." if "supersedes" in modified else "Updated."
    return visit.go_to(f"/memories/{modified['id']}", outcome, *modified["warnings"])


def pin(visit: Visit) -> Response:
    pinned = visit.form.get("pinned") == "true"
    visit.call("memory_modify", id=visit.id, pinned=pinned, reason=REASON)
    return visit.go_to(f"/memories/{visit.id}", "Pinned." if pinned else "Unpinned.")


def preview(visit: Visit) -> Response:
    return visit.show("memory_forget", **visit.call("forget_preview", id=visit.id))


def forget(visit: Visit) -> Response:
    forgotten = visit.call(
        "memory_forget", ids=[visit.id], reason=visit.form.get("reason") or REASON
    )
    return visit.go_to("/forgotten", "Forgotten.", *forgotten["warnings"])


def forgotten(visit: Visit) -> Response:
    return visit.show("forgotten", **visit.page_of("forgotten_list"))


def recover(visit: Visit) -> Response:
    if visit.call("memory_recover", id=visit.id, reason=REASON)["withheld"]:
        return visit.go_to("/review", "Recovered, but some of it is withheld.")
    return visit.go_to(f"/memories/{visit.id}", "Recovered.")


ROUTES = [
    route("/memories", browse),
    route("/memories", add, "POST"),
    route("/memories/new", new),
    route("/memories/{id}", read),
    route("/memories/{id}", correct, "POST"),
    route("/memories/{id}/pin", pin, "POST"),
    route("/memories/{id}/forget", preview),
    route("/memories/{id}/forget", forget, "POST"),
    route("/memories/{id}/recover", recover, "POST"),
    route("/forgotten", forgotten),
]
