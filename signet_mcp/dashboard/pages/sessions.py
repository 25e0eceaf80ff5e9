"""Transcripts, and what was injected into them."""

from starlette.responses import Response

from signet_mcp.dashboard.request import PAGE_SIZE, Visit, route


def browse(visit: Visit) -> Response:
    return visit.show("sessions", **visit.page_of("session_list"))


def transcript(visit: Visit) -> Response:
    offset = visit.number() if "offset" in visit.query else None
    session = visit.call("session_read", turn=visit.id, limit=PAGE_SIZE, offset=offset)
    return visit.show("session", session=session)


def injected(visit: Visit) -> Response:
    session = visit.call("session_read", turn=visit.id, limit=1)
    given = visit.page_of("context_injections", session_key=session["session_key"])
    return visit.show("session_injected", session=session, injections=given["injections"])


ROUTES = [
    route("/sessions", browse),
    route("/sessions/{id}", transcript),
    route("/sessions/{id}/injected", injected),
]
