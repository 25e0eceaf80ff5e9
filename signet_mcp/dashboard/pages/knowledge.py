"""Entities, their claims, and the quotes behind each."""

from itertools import groupby

from starlette.responses import Response

from signet_mcp.dashboard import drawing
from signet_mcp.dashboard.request import REASON, PageRequest, route


def entities(page_request: PageRequest) -> Response:
    tree = page_request.page_of(
        "knowledge_tree", query=page_request.query.get("q"), all_projects=True
    )
    return page_request.show("entities", **tree)


def entity(page_request: PageRequest) -> Response:
    known = page_request.page_of(
        "knowledge_expand", entity=page_request.query.get("name"), all_projects=True
    )
    names = [name for each in known["entities"] for name in (each["name"], *each["aliases"])]
    neighbours = drawing.neighbours_of(names, known["links"])
    return page_request.show("entity", **known, neighbours=neighbours, drawing=drawing)


def claim(page_request: PageRequest) -> Response:
    explained = page_request.call("signet_explain_claim", id=page_request.id)
    for each in (explained["claim"], *explained["rivals"]):
        for quote in each["quotes"]:
            source = {name: quote[name] for name in ("source_ref", "quote")}
            quote["context"] = page_request.call("quote_in_context", **source)
    return page_request.show("claim", **explained)


def confirm(page_request: PageRequest) -> Response:
    page_request.call("knowledge_confirm", id=page_request.id)
    return page_request.go_to(
        f"/claims/{page_request.id}", "Confirmed. Only you can replace it now."
    )


def forget(page_request: PageRequest) -> Response:
    page_request.call("memory_forget", ids=[page_request.id], reason=REASON)
    return page_request.go_to(
        "/knowledge", f"Forgot that claim. `signet recover {page_request.id}` undoes it."
    )


def contradictions(page_request: PageRequest) -> Response:
    found = page_request.page_of("knowledge_contradictions", all_projects=True)
    keys = groupby(
        found["claims"], key=lambda each: (each["entity"], each["aspect"], each["claim"])
    )
    return page_request.show("contradictions", disputes=[list(sides) for _, sides in keys], **found)


ROUTES = [
    route("/knowledge", entities),
    route("/knowledge/entity", entity),
    route("/knowledge/contradictions", contradictions),
    route("/claims/{id}", claim),
    route("/claims/{id}/confirm", confirm, "POST"),
    route("/claims/{id}/forget", forget, "POST"),
]
