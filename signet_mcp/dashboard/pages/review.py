"""Proposals and withheld text that wait for a person, and what was decided before."""

from starlette.responses import Response

from signet_mcp.dashboard.request import PageRequest, route
from signet_mcp.dashboard.wording import Action, caution, done, named


def waiting(page_request: PageRequest) -> Response:
    query = page_request.query
    page = page_request.page_of("review_list", kind=query.get("kind"), rejected="rejected" in query)
    return page_request.show("review", waiting=page["items"], total=page["total"])


def decide(page_request: PageRequest) -> Response:
    form = page_request.form
    approve = form.get("verdict") == "approve"
    decided = page_request.call(
        "review_decide", ids=[page_request.id], approve=approve, overrule="overrule" in form
    )
    subject = named(form["subject"]) if form.get("subject") else "it"
    opposite = {"verdict": "reject" if approve else "approve", "overrule": "1"}
    undo = Action(
        f"{opposite['verdict'].capitalize()} it instead",
        page_request.link(),
        opposite | {"subject": form.get("subject", "")},
    )
    notices = [done(f"{'Approved' if approve else 'Rejected'} {subject}.", undo)]
    if decided["warnings"] and "overrule" not in form:
        earlier = "rejected" if approve else "approved"
        notices.append(caution(f"It had been {earlier} since this page was loaded."))
    return page_request.back_to_list("/review", *notices)


def decisions(page_request: PageRequest) -> Response:
    return page_request.show("decisions", **page_request.page_of("decision_list"))


ROUTES = [
    route("/review", waiting),
    route("/review/{id}", decide, "POST"),
    route("/decisions", decisions),
]
