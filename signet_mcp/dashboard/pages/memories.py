"""Searching, reading, adding, correcting, forgetting and recovering."""

from typing import Any

from starlette.responses import Response

from signet_mcp.dashboard.request import PAGE_SIZE, REASON, PageRequest, route

FILTERS = ("kind", "type", "tags", "since", "until", "project")
MOST_HITS = 200


def browse(page_request: PageRequest) -> Response:
    filters: dict[str, Any] = {
        name: page_request.query[name] for name in FILTERS if name in page_request.query
    }
    filters["all_projects"] = "project" not in filters
    if "q" in page_request.query:
        # One more than the page holds shows whether there is another.
        stop = page_request.number() + PAGE_SIZE
        limit = min(stop + 1, MOST_HITS)
        found = page_request.call(
            "explain_search", query=page_request.query["q"], limit=limit, **filters
        )
        rows, total = found["hits"][page_request.number() : stop], len(found["hits"])
    else:
        found = page_request.page_of(
            "memory_list", pinned="pinned" in page_request.query or None, **filters
        )
        rows, total = found["memories"], found["total"]
    projects = page_request.call("project_list")["projects"]
    return page_request.show(
        "memories", rows=rows, total=total, degraded=found["degraded"], projects=projects
    )


def new(page_request: PageRequest) -> Response:
    return page_request.show("memory_new", projects=page_request.call("project_list")["projects"])


def add(page_request: PageRequest) -> Response:
    form = page_request.form
    stored = page_request.call(
        "memory_store",
        content=form.get("content"),
        tags=form.get("tags"),
        pinned="pinned" in form,
        project=form.get("project") or None,
        scope="project" if form.get("project") else "global",
    )
    if stored["status"] == "withheld":
        return page_request.go_to("/review", *stored["warnings"])
    outcome = "Saved." if stored["status"] == "stored" else "That was saved already."
    return page_request.go_to(f"/memories/{stored['id']}", outcome, *stored["warnings"])


def read(page_request: PageRequest) -> Response:
    row = page_request.call("memory_get", id=page_request.id, offset=page_request.number("from"))
    return page_request.show(
        "memory", row=row, history=page_request.call("memory_history", id=page_request.id)
    )


def correct(page_request: PageRequest) -> Response:
    form = page_request.form
    modified = page_request.call(
        "memory_modify",
        id=page_request.id,
        content=form["content"].replace("\r\n", "\n") if "content" in form else None,
        tags=form.get("tags"),
        reason=form.get("reason") or REASON,
    )
    outcome = "Corrected. The earlier version is kept." if "supersedes" in modified else "Updated."
    return page_request.go_to(f"/memories/{modified['id']}", outcome, *modified["warnings"])


def pin(page_request: PageRequest) -> Response:
    pinned = page_request.form.get("pinned") == "true"
    page_request.call("memory_modify", id=page_request.id, pinned=pinned, reason=REASON)
    return page_request.go_to(f"/memories/{page_request.id}", "Pinned." if pinned else "Unpinned.")


def preview(page_request: PageRequest) -> Response:
    return page_request.show(
        "memory_forget", **page_request.call("forget_preview", id=page_request.id)
    )


def forget(page_request: PageRequest) -> Response:
    forgotten = page_request.call(
        "memory_forget", ids=[page_request.id], reason=page_request.form.get("reason") or REASON
    )
    return page_request.go_to("/forgotten", "Forgotten.", *forgotten["warnings"])


def forgotten(page_request: PageRequest) -> Response:
    return page_request.show("forgotten", **page_request.page_of("forgotten_list"))


def recover(page_request: PageRequest) -> Response:
    if page_request.call("memory_recover", id=page_request.id, reason=REASON)["withheld"]:
        return page_request.go_to("/review", "Recovered, but some of it is withheld.")
    return page_request.go_to(f"/memories/{page_request.id}", "Recovered.")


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
