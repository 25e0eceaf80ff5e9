"""How the workspace is doing."""

from starlette.responses import Response

from signet_mcp.dashboard.request import Visit, route


def overview(visit: Visit) -> Response:
    return visit.show(
        "overview",
        status=visit.call("status"),
        activity=visit.call("activity"),
        waiting=visit.call("review_list", limit=1)["total"],
        recent=visit.call("memory_list", all_projects=True, limit=5)["memories"],
    )


ROUTES = [route("/", overview)]
