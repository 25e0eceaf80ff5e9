"""Entities, their claims, and the quotes behind each."""

from itertools import groupby

from starlette.responses import Response

from signet_mcp.dashboard import drawing
from signet_mcp.dashboard.request import REASON, Visit, route


def entities(visit: Visit) -> Response:
    tree = visit.page_of("knowledge_tree", query=visit.query.get("q"), all_projects=True)
    return visit.show("entities", **tree)


def entity(visit: Visit) -> Response:
    known = visit.page_of("knowledge_expand", entity=visit.query.get("name"), all_projects=True)
    names = [name for each in known["entities"] for name in (each["name"], *each["aliases"])]
    neighbours = drawing.neighbours_of(names, known["links"])
    return visit.show("entity", **known, neighbours=neighbours, drawing=drawing)


def claim(visit: Visit) -> Response:
    explained = visit.call("signet_explain_claim", id=visit.id)
    for each in (explained["claim"], *explained["rivals"]):
        for quote in each["quotes"]:
            source = {name: quote[name] for name in ("source_ref", "quote")}
            quote["context"] = visit.call("quote_in_context", **source)
    return visit.show("claim", **explained)


def confirm(visit: Visit) -> Response:
    visit.call("knowledge_confirm", id=visit.id)
    return visit.go_to(f"/claims/{visit.id}", "Confirmed. Only you can replace it now.")


def forget(visit: Visit) -> Response:
    visit.call("memory_forget", ids=[visit.id], reason=REASON)
    return visit.go_to("/knowledge", f"Forgot that claim. `signet recover {visit.id}` undoes it.")


def contradictions(visit: Visit) -> Response:
    found = visit.page_of("knowledge_contradictions", all_projects=True)
    keys = groupby(
        found["claims"], key=lambda each: (each["entity"], each["aspect"], each["claim"])
    )
    return visit.show("contradictions", disputes=[list(sides) for _, sides in keys], **found)


ROUTES = [
    route("/knowledge", entities),
    route("/knowledge/entity", entity),
    route("/knowledge/contradictions", contradictions),
    route("/claims/{id}", claim),
    route("/claims/{id}/confirm", confirm, "POST"),
    route("/claims/{id}/forget", forget, "POST"),
]
