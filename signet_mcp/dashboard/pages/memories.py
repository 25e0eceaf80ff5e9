"""Searching, reading, adding, correcting, forgetting and recovering."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from starlette.responses import Response

from signet_mcp.dashboard.request import REASON, PageRequest, route
from signet_mcp.dashboard.wording import (
    Action,
    Notice,
    caution,
    done,
    named,
    path_of,
    reworded,
)
from signet_mcp.errors import SignetError
from signet_mcp.schema import CLAIM
from signet_mcp.text import counted

# A long session's recovery goes on in the leader after this.
RECOVERY_SECONDS = 10
_WITH_TEXT = {"stored": "Saved", "imported": "Imported", "superseded": "Corrected from"}
_RESEMBLANCE = re.compile(r'(Reverses|Similar to) (\w+): "(.*)"\. If this replaces it')


def browse(page_request: PageRequest) -> Response:
    query = page_request.query
    page = page_request.page_of(
        "memory_page",
        **{name: query.get(name) for name in ("kind", "type", "tags")},
        query=query.get("q"),
        only_project=query.get("project"),
        pinned="pinned" in query,
        since=_in_local_time(query.get("since"), time.min),
        until=_in_local_time(query.get("until"), time.max),
    )
    return page_request.show("memories", projects=page_request.projects(), **page)


def _in_local_time(day: str | None, at: time) -> str | None:
    """Pages show local days, and a bare date would be taken as UTC."""
    with suppress(ValueError, OverflowError):
        return day and datetime.combine(date.fromisoformat(day), at).astimezone().isoformat()
    return day


def new(page_request: PageRequest) -> Response:
    return page_request.show("memory_new", projects=page_request.projects())


def add(page_request: PageRequest) -> Response:
    form = page_request.form
    stored = page_request.call(
        "memory_store",
        content=_text(page_request),
        tags=form.get("tags"),
        pinned="pinned" in form,
        project=form.get("project") or None,
        scope="project" if form.get("project") else "global",
    )
    if stored["status"] == "withheld":
        return page_request.go_to("/review", *_cautions(stored))
    name = _name(page_request, stored["id"])
    is_new = stored["status"] == "stored"
    outcome = done(f"Saved {name}.") if is_new else caution(f"{name} was saved already.")
    return page_request.go_to(f"/memories/{stored['id']}", outcome, *_cautions(stored))


def _text(page_request: PageRequest) -> str | None:
    content = page_request.form.get("content")
    return content and content.replace("\r\n", "\n")


def _name(page_request: PageRequest, row_id: str) -> str:
    with suppress(SignetError):  # Its text may be withheld.
        return named(page_request.call("memory_get", id=row_id, counted=False)["content"])
    return "it"


def _cautions(saved: dict[str, Any]) -> list[Notice]:
    def notice(warning: str) -> Notice:
        if not (found := _RESEMBLANCE.match(warning)):
            return reworded(warning)
        verb, old = "reverses" if found[1] == "Reverses" else "resembles", f"/memories/{found[2]}"
        replace = Action("Replace that with this", f"{old}/replace", {"by": saved["id"]})
        return caution(f"It {verb} {named(found[3])}.", Action("Open that", old), replace)

    return [notice(warning) for warning in saved["warnings"]]


def read(page_request: PageRequest) -> Response:
    offset = page_request.number("from")
    return page_request.show(
        "memory",
        row=page_request.call("memory_get", id=page_request.id, offset=offset, counted=False),
        history=_history(**page_request.call("memory_history", id=page_request.id)),
    )


def _history(events: list[dict[str, Any]], versions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The latest first. A correction is two events of one moment, and its new text leads."""
    texts, shown = {version["id"]: version["content"] for version in versions}, list[Any]()
    for event in events:
        name, is_retired = event["event"], event["event"] == "superseded"
        event["label"] = _WITH_TEXT.get(name, name.capitalize())
        event["version"] = texts.get(event["id"]) if name in _WITH_TEXT else None
        event["detail"] = None if is_retired else event.get("detail")
        is_pair = is_retired and shown and shown[-1]["event"] == "stored"
        is_pair = is_pair and shown[-1]["time"] == event["time"] and shown[-1]["id"] != event["id"]
        shown.insert(len(shown) - bool(is_pair), event)
    return shown[::-1]


def correct(page_request: PageRequest) -> Response:
    modified = page_request.call(
        "memory_modify",
        id=page_request.id,
        content=_text(page_request),
        tags=page_request.form.get("tags"),
        reason=page_request.form.get("reason") or REASON,
    )
    name = _name(page_request, modified["id"])
    is_new = "supersedes" in modified
    outcome = f"Corrected to {name}. The earlier version is kept." if is_new else f"Updated {name}."
    return page_request.go_to(f"/memories/{modified['id']}", done(outcome), *_cautions(modified))


def replace(page_request: PageRequest) -> Response:
    by = page_request.form.get("by")
    page_request.call("memory_replace", id=page_request.id, by=by, reason=REASON)
    outcome = f"Replaced {_name(page_request, page_request.id)}, which is kept in the history."
    return page_request.go_to(f"/memories/{by}", done(outcome))


def pin(page_request: PageRequest) -> Response:
    pinned = page_request.form.get("pinned") == "true"
    page_request.call("memory_modify", id=page_request.id, pinned=pinned, reason=REASON)
    outcome = f"{'Pinned' if pinned else 'Unpinned'} {_name(page_request, page_request.id)}."
    return page_request.go_to(f"/memories/{page_request.id}", done(outcome))


def preview(page_request: PageRequest) -> Response:
    return page_request.show(
        "memory_forget", **page_request.call("forget_preview", id=page_request.id)
    )


def forget(page_request: PageRequest) -> Response:
    name, reason = _name(page_request, page_request.id), page_request.form.get("reason") or REASON
    warnings = page_request.call("memory_forget", ids=[page_request.id], reason=reason)["warnings"]
    undo = Action("Undo", f"/memories/{page_request.id}/recover", {})
    # The list shows the versions that went with it.
    cautions = (reworded(each) for each in warnings if not each.startswith("Earlier versions were"))
    return page_request.go_to("/forgotten", done(f"Forgot {name}.", undo), *cautions)


def forgotten(page_request: PageRequest) -> Response:
    page = page_request.page_of("forgotten_list", with_claims=True)
    return page_request.show("forgotten", **page)


def recover(page_request: PageRequest) -> Response:
    if key := page_request.form.get("session_key"):
        return _recover_session(page_request, key)
    if page_request.call("memory_recover", id=page_request.id, reason=REASON)["withheld"]:
        return page_request.go_to("/review", caution("Recovered, but some of it is withheld."))
    if page_request.form.get("kind") == "rule":
        return page_request.go_to(f"/rules/{page_request.id}", done("Recovered this rule."))
    name = (
        "this claim" if page_request.id.startswith(CLAIM) else _name(page_request, page_request.id)
    )
    return page_request.go_to(path_of(page_request.id) or "/", done(f"Recovered {name}."))


def _recover_session(page_request: PageRequest, key: str) -> Response:
    recovered = page_request.call(
        "session_recover", session_key=key, reason=REASON, seconds=RECOVERY_SECONDS
    )
    turns = f"this session's {counted(recovered['turns'], 'turn')}"
    if recovered["remaining"]:
        return page_request.go_to("/sessions", done(f"Recovering {turns} in the background."))
    return page_request.go_to(f"/sessions/{page_request.id}", done(f"Recovered {turns}."))


ROUTES = [
    route("/memories", browse),
    route("/memories", add, "POST"),
    route("/memories/new", new),
    route("/memories/{id}", read),
    route("/memories/{id}", correct, "POST"),
    route("/memories/{id}/replace", replace, "POST"),
    route("/memories/{id}/pin", pin, "POST"),
    route("/memories/{id}/forget", preview),
    route("/memories/{id}/forget", forget, "POST"),
    route("/memories/{id}/recover", recover, "POST"),
    route("/forgotten", forgotten),
]
