"""What Signet has learned, whether it is helping, and how the workspace is doing."""

from starlette.responses import Response

from signet_mcp.dashboard.request import PageRequest, route
from signet_mcp.dashboard.wording import done
from signet_mcp.settings_file import SettingsFile
from signet_mcp.setup.connect import Connector
from signet_mcp.setup.doctor import harness_faults

LATEST = 4


def overview(page_request: PageRequest) -> Response:
    days = page_request.number("days") or None
    stats = page_request.call("stats", all_projects=True, days=days, seconds=0)
    return page_request.show(
        "overview",
        stats=stats,
        status=page_request.call("status"),
        faults=harness_faults(Connector(page_request.workspace)),
        activity=page_request.call("activity", days=stats["days"]),
        waiting=page_request.call("review_list", limit=1)["total"],
        rules=page_request.call("rule_page", limit=LATEST)["rules"],
        recent=page_request.call("memory_page", limit=LATEST)["rows"],
    )


def thaw(page_request: PageRequest) -> Response:
    SettingsFile(page_request.workspace.settings_file).set("frozen", False)
    return page_request.go_to("/", done("Thawed. Signet saves and captures again."))


ROUTES = [route("/", overview), route("/thaw", thaw, "POST")]
