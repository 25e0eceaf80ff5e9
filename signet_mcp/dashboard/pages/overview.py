"""How the workspace is doing."""

from starlette.responses import Response

from signet_mcp.dashboard.request import PageRequest, route


def overview(page_request: PageRequest) -> Response:
    return page_request.show(
        "overview",
        status=page_request.call("status"),
        activity=page_request.call("activity"),
        waiting=page_request.call("review_list", limit=1)["total"],
        recent=page_request.call("memory_list", all_projects=True, limit=5)["memories"],
    )


ROUTES = [route("/", overview)]
