"""Proposals and withheld text, waiting for a person."""

from starlette.responses import Response

from signet_mcp.dashboard.request import PageRequest, route


def waiting(page_request: PageRequest) -> Response:
    page = page_request.page_of("review_list", kind=page_request.query.get("kind"))
    return page_request.show("review", waiting=page["items"], total=page["total"])


def decide(page_request: PageRequest) -> Response:
    approve = page_request.form.get("verdict") == "approve"
    page_request.call("review_decide", ids=[page_request.id], approve=approve)
    return page_request.go_to(
        page_request.link(path="/review"), "Approved." if approve else "Rejected."
    )


ROUTES = [route("/review", waiting), route("/review/{id}", decide, "POST")]
