"""Entities, their claims, and the quotes behind each."""

from typing import Any

from starlette.responses import Response

from signet_mcp.dashboard.request import REASON, PageRequest, route
from signet_mcp.dashboard.wording import Action, done, named, spaced


def entities(page_request: PageRequest) -> Response:
    query = page_request.query.get("q")
    page = page_request.page_of("entities_page", query=query, all_projects=True)
    return page_request.show("entities", **page)


def entity(page_request: PageRequest) -> Response:
    name = page_request.query.get("name")
    page = page_request.page_of("entity_page", entity=name, all_projects=True)
    return page_request.show("entity", **page)


def claim(page_request: PageRequest) -> Response:
    page = _claim_page(page_request)
    for each in (page["claim"], *page["rivals"]):
        for quote in each["quotes"]:
            source = {name: quote[name] for name in ("source_ref", "quote")}
            quote["context"] = page_request.call("quote_in_context", **source)
    return page_request.show("claim", **page)


def confirm(page_request: PageRequest) -> Response:
    retired = page_request.call("knowledge_confirm", id=page_request.id)["retired"]
    page = _claim_page(page_request)
    losers = ", ".join(_name(each) for each in page["versions"] if each["id"] in retired)
    outcome = f"Confirmed {_name(page['claim'])}" + f", which retires {losers}" * bool(losers)
    return page_request.go_to(
        f"/claims/{page_request.id}", done(f"{outcome}. Only you can replace it now.")
    )


def ask_to_forget(page_request: PageRequest) -> Response:
    return page_request.show("claim_forget", claim=_claim_page(page_request)["claim"])


def forget(page_request: PageRequest) -> Response:
    name = _name(_claim_page(page_request)["claim"])
    page_request.call("memory_forget", ids=[page_request.id], reason=REASON)
    undo = Action("Undo", f"/memories/{page_request.id}/recover", {})
    return page_request.go_to("/knowledge", done(f"Forgot the claim {name}.", undo))


def _claim_page(page_request: PageRequest) -> dict[str, Any]:
    return page_request.page_of("claim_page", id=page_request.id, all_projects=True)


def _name(claim: dict[str, Any]) -> str:
    return named(f"{spaced(claim['value'])} {claim['to']}" if "to" in claim else claim["value"])


def contradictions(page_request: PageRequest) -> Response:
    page = page_request.page_of("knowledge_contradictions", "disputes", all_projects=True)
    return page_request.show("contradictions", **page)


ROUTES = [
    route("/knowledge", entities),
    route("/knowledge/entity", entity),
    route("/knowledge/contradictions", contradictions),
    route("/claims/{id}", claim),
    route("/claims/{id}/confirm", confirm, "POST"),
    route("/claims/{id}/forget", ask_to_forget),
    route("/claims/{id}/forget", forget, "POST"),
]
