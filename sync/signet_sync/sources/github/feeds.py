"""GitHub's five listings, each read by time of update, newest first.

In that order an edit during a walk moves a row to the front, where the next poll finds it, and
pushes no other row out of sight.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, TypeVar

import httpx2

from signet_sync.sources.github import queries
from signet_sync.sources.github.api import Api, Refused
from signet_sync.sources.github.posts import (
    Connection,
    Discussion,
    Issue,
    LineComment,
    Post,
    PullRequest,
    Review,
    number_of,
)
from signet_sync.sources.remote import KEPT
from signet_sync.sources.source import SourceUnavailable

ROWS = 100
# What every poll asks for. The address never changes, so its ETag holds.
NEWEST_ROWS = 30
FEW_THREADS = 5
Node = TypeVar("Node")


def stamp(moment: datetime) -> str:
    """These sort as the times do."""
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Page:
    posts: list[Post] = field(default_factory=list)
    # When each row was last updated.
    times: list[str] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)
    # The threads of which it holds every post of this feed.
    whole: list[str] = field(default_factory=list)
    next: str | None = None
    etag: str | None = None


class RestFeed:
    name: ClassVar[str]
    path: ClassVar[str]
    shape: ClassVar[type[Post]]
    # Matches the keys that it gives.
    keys: ClassVar[re.Pattern[str]]
    filters: ClassVar[dict[str, str]] = {}

    def __init__(self, api: Api, repository: str) -> None:
        self._api, self._path = api, f"repos/{repository}/{self.path}"

    def is_row(self, key: str) -> bool:
        return bool(self.keys.search(key))

    def newest(self, etag: str | None) -> Page | None:
        """None if nothing has changed."""
        reply = self._api.get(self._path, self._order("desc", NEWEST_ROWS), etag)
        return None if reply.status_code == 304 else self._page(reply)

    def older(self, since: str, after: str | None) -> Page:
        if after:
            return self._page(self._api.get(after))
        return self._page(self._api.get(self._path, self._order("desc", ROWS, since)))

    def oldest(self, since: str) -> Page:
        return self._page(self._api.get(self._path, self._order("asc", ROWS, since)))

    def find(self, key: str) -> Page | None:
        """None if it has been deleted or transferred. A redirect leads to another repository."""
        try:
            reply = self._api.get(f"{self._path}/{number_of(key)}", follow=False)
        except Refused as refusal:
            if refusal.status in (301, 404, 410):
                return None
            raise
        return _page_of([self._api.read(self.shape, reply)])

    def _order(self, direction: str, rows: int, since: str = "") -> dict[str, str | int]:
        order: dict[str, str | int] = {"sort": "updated", "direction": direction, "per_page": rows}
        return {**self.filters, **order, **({"since": since} if since else {})}

    def _page(self, reply: httpx2.Response) -> Page:
        page = _page_of(self._api.read(list[self.shape], reply))  # type: ignore[name-defined]
        page.next, page.etag = self._api.next_link(reply), reply.headers.get("etag")
        return page


def _page_of(posts: Sequence[Post]) -> Page:
    titles = {post.key: post.title for post in posts if isinstance(post, Issue | Discussion)}
    return Page(list(posts), [stamp(post.updated_at) for post in posts], titles)


class Issues(RestFeed):
    name, path, shape = "issues and pull requests", "issues", Issue
    keys = re.compile(r"^(?:issues|pull)/[0-9]+$")
    filters: ClassVar = {"state": "all"}


class Comments(RestFeed):
    name, path, shape = "comments", "issues/comments", Post
    keys = re.compile(r"#issuecomment-[0-9]+$")


class LineComments(RestFeed):
    name, path, shape = "line comments", "pulls/comments", LineComment
    keys = re.compile(r"#discussion(?:_r|-diff-)[0-9]+$")


class QueryFeed:
    """Its rows are threads, each read with all its posts. GraphQL has no ETag and no `since`."""

    name: ClassVar[str]
    keys: ClassVar[re.Pattern[str]]
    rows: ClassVar[int]

    def __init__(self, api: Api, repository: str) -> None:
        owner, _, name = repository.partition("/")
        self._api, self._repository = api, {"owner": owner, "name": name}
        self._rows = self.rows

    def is_row(self, key: str) -> bool:
        return "#" not in key and bool(self.keys.search(key))

    def newest(self, etag: str | None) -> Page:
        return self._page(FEW_THREADS, None)

    def older(self, since: str, after: str | None) -> Page:
        try:
            return self._page(self._rows, after)
        except Refused:
            raise
        except SourceUnavailable:  # GitHub gives up on a query that takes it ten seconds.
            self._rows = FEW_THREADS
            return self._page(self._rows, after)

    def find(self, key: str) -> Page | None:
        try:
            path, number = ("repository", "discussion", "id"), number_of(key)
            self._api.query(str, queries.DISCUSSION, *path, **self._repository, number=number)
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise
        return Page()

    def _page(self, first: int, after: str | None) -> Page:
        raise NotImplementedError

    def _threads(self, shape: type[Node], query: str, first: int, after: str | None) -> Node:
        path = ("repository", "page")
        return self._api.query(shape, query, *path, **self._repository, first=first, after=after)

    def _all(self, page: Connection[Node], query: str, owner: str) -> Iterator[Node]:
        yield from page.nodes
        asked = set()
        while after := page.next:
            if after in asked:
                raise endless(self._api)
            asked.add(after)
            page = self._api.query(type(page), query, "node", "page", id=owner, after=after)
            yield from page.nodes


def endless(api: Api) -> SourceUnavailable:
    return SourceUnavailable(f"{api.host} gave the same page twice. {KEPT} Try again later.")


class Reviews(QueryFeed):
    name, rows = "reviews", 50
    keys = re.compile(r"#pullrequestreview-[0-9]+$")

    def _page(self, first: int, after: str | None) -> Page:
        pulls = self._threads(Connection[PullRequest], queries.PULL_REQUESTS, first, after)
        reviews: list[Review] = []
        for pull in pulls.nodes:
            reviews += self._all(pull.reviews, queries.MORE_REVIEWS, pull.id)
        return Page(
            # A pending review is a draft that only its writer's token can see.
            posts=[review for review in reviews if review.state != "PENDING" and review.text()],
            times=[stamp(pull.updated_at) for pull in pulls.nodes],
            titles={pull.key: pull.title for pull in pulls.nodes},
            whole=[pull.key for pull in pulls.nodes],
            next=pulls.next,
        )


class Discussions(QueryFeed):
    name, rows = "discussions", 25
    keys = re.compile(r"^discussions/[0-9]+")

    def _page(self, first: int, after: str | None) -> Page:
        threads = self._threads(Connection[Discussion], queries.DISCUSSIONS, first, after)
        page = _page_of(threads.nodes)
        page.whole, page.next = list(page.titles), threads.next
        for thread in threads.nodes:
            for comment in self._all(thread.comments, queries.MORE_COMMENTS, thread.id):
                replies = self._all(comment.replies, queries.MORE_REPLIES, comment.id)
                page.posts += [comment, *replies]
        return page


Feed = RestFeed | QueryFeed
