"""The timeline, a session's digest, transcript and injections, and a file's history."""

from starlette.responses import Response

from signet_mcp.dashboard.request import PAGE_SIZE, PageRequest, route


def timeline(page_request: PageRequest) -> Response:
    query = page_request.query
    page = page_request.page_of(
        "session_page",
        query=query.get("q"),
        project=query.get("project"),
        branch=query.get("branch"),
    )
    return page_request.show("sessions", projects=page_request.projects(), **page)


def transcript(page_request: PageRequest) -> Response:
    offset = page_request.number() if "offset" in page_request.query else None
    session = page_request.call(
        "session_read", turn=page_request.id, limit=PAGE_SIZE, offset=offset
    )
    return page_request.show("session", session=session, digest=_digest(page_request))


def injected(page_request: PageRequest) -> Response:
    return page_request.show(
        "session_injected",
        session=page_request.call("session_read", turn=page_request.id, limit=1),
        digest=_digest(page_request),
        **page_request.page_of("context_injections", turn=page_request.id),
    )


def _digest(page_request: PageRequest) -> dict[str, object]:
    """By a turn that is current: the one in the address may have been read again since."""
    turns = page_request.call("session_read", turn=page_request.id, limit=1, offset=0)["turns"]
    return page_request.call(
        "session_get", session_key=turns[0]["id"] if turns else page_request.id
    )


def file_history(page_request: PageRequest) -> Response:
    asked = {name: page_request.query.get(name) for name in ("project", "path")}
    history = None
    if all(asked.values()):
        history = page_request.call("project_file_history", limit=PAGE_SIZE, **asked)
    return page_request.show("file", history=history, projects=page_request.projects())


ROUTES = [
    route("/sessions", timeline),
    route("/sessions/{id}", transcript),
    route("/sessions/{id}/injected", injected),
    route("/files", file_history),
]
