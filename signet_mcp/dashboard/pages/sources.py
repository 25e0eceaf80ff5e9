"""What Signet reads besides conversations, and the tokens that let others in."""

from typing import Any

from starlette.responses import Response

from signet_mcp.dashboard.request import PageRequest, route
from signet_mcp.dashboard.wording import caution, done, named
from signet_mcp.errors import SignetError

MOST_CAUSES = 5


def sources(page_request: PageRequest) -> Response:
    return page_request.show("sources", **page_request.call("source_list"))


def read_again(page_request: PageRequest) -> Response:
    """The leader finishes what this one call leaves."""
    name = named(_source(page_request)["location"])
    read = page_request.call("source_sync", source=page_request.id)
    tally = f"{read['indexed']:,} indexed, {read['removed']:,} removed, {read['failed']:,} failed"
    if read.get("limited_until"):
        outcome = caution(f"{name} is rate limited. Signet goes on when that has passed.")
    elif read["remaining"] or read["reading"]:
        outcome = done(f"Reading {name} in the background.")
    else:
        outcome = done(f"Read {name}: {tally}.")
    causes = [f"{each['path']}: {each['cause']}" for each in read["files"] if each.get("cause")]
    return page_request.go_to("/sources", outcome, *map(caution, causes[:MOST_CAUSES]))


def ask_to_remove(page_request: PageRequest) -> Response:
    return page_request.show("source_remove", source=_source(page_request))


def remove(page_request: PageRequest) -> Response:
    name = named(_source(page_request)["location"])
    page_request.call("source_remove", source=page_request.id, partly=True)
    return page_request.go_to("/sources", done(f"Removed {name}."))


def _source(page_request: PageRequest) -> dict[str, Any]:
    for source in page_request.call("source_list")["sources"]:
        if source["id"] == page_request.id:
            return dict(source)
    raise SignetError("There is no such source. It may have been removed.")


def tokens(page_request: PageRequest) -> Response:
    return page_request.show("tokens", **page_request.call("token_list"))


def ask_to_revoke(page_request: PageRequest) -> Response:
    return page_request.show("token_revoke")


def revoke(page_request: PageRequest) -> Response:
    name = page_request.form.get("name", "")
    page_request.call("token_revoke", name=name)
    return page_request.go_to("/tokens", done(f"Revoked the token {named(name)}."))


ROUTES = [
    route("/sources", sources),
    route("/sources/{id}/sync", read_again, "POST"),
    route("/sources/{id}/remove", ask_to_remove),
    route("/sources/{id}/remove", remove, "POST"),
    route("/tokens", tokens),
    route("/tokens/revoke", ask_to_revoke),
    route("/tokens/revoke", revoke, "POST"),
]
