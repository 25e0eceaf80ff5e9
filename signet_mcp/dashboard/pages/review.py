"""Proposals and withheld text, waiting for a person."""

from starlette.responses import Response

from signet_mcp.dashboard.request import Visit, route


def waiting(visit: Visit) -> Response:
    page = visit.page_of("review_list", kind=visit.query.get("kind"))
    return visit.show("review", waiting=page["items"], total=page["total"])


def decide(visit: Visit) -> Response:
    approve = visit.form.get("verdict") == "approve"
    visit.call("review_decide", ids=[visit.id], approve=approve)
    return visit.go_to(visit.link(path="/review"), "Approved." if approve else "Rejected.")


ROUTES = [route("/review", waiting), route("/review/{id}", decide, "POST")]
