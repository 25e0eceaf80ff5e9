"""Transcripts, and what was injected into them."""

from starlette.responses import Response

from signet_mcp.dashboard.request import PAGE_SIZE, PageRequest, route


def browse(page_request: PageRequest) -> Response:
    return page_request.show("sessions", **page_request.page_of("session_page"))


def transcript(page_request: PageRequest) -> Response:
    offset = page_request.number() if "offset" in page_request.query else None
    session = page_request.call(
        "session_read", turn=page_request.id, limit=PAGE_SIZE, offset=offset
    )
    return page_request.show("session", session=session)


def injected(page_request: PageRequest) -> Response:
    session = page_request.call("session_read", turn=page_request.id, limit=1)
    given = page_request.page_of("context_injections", session_key=session["session_key"])
    return page_request.show("session_injected", session=session, injections=given["injections"])


ROUTES = [
    route("/sessions", browse),
    route("/sessions/{id}", transcript),
    route("/sessions/{id}/injected", injected),
]
