"""One walk over a repository's feeds: what changed since the last, or everything once a day.

No listing reports a deletion. A stored post whose time of update lies within what was listed, and
which was not there, is asked for by itself. It is purged only if GitHub then says that it is gone.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from pydantic import BaseModel, Field

from signet_sync.sources.github.api import Api, Refused
from signet_sync.sources.github.feeds import (
    ROWS,
    Comments,
    Discussions,
    Feed,
    Issues,
    LineComments,
    Page,
    RestFeed,
    Reviews,
    endless,
    stamp,
)
from signet_sync.sources.github.posts import Post, Repository, thread_of
from signet_sync.sources.remote import KEPT
from signet_sync.sources.source import SourceUnavailable

FULL_WALK_SECONDS = 24 * 3600
# A row can appear in a listing a little after the time that it bears.
OVERLAP = timedelta(minutes=2)
LATEST = "9"  # After every stamp.


class Pass(BaseModel):
    """A pass over a feed that is under way. Rows between `floor` and `ceiling` are yet to come."""

    floor: str
    ceiling: str = LATEST
    next: str | None = None
    is_full: bool
    # GitHub ends a long listing early. The rest is then read from the other end.
    is_rising: bool = False
    # For the feed, once the pass is complete.
    watermark: str
    etag: str | None


class FeedState(BaseModel):
    watermark: str = ""
    etag: str | None = None
    full_at: float = 0
    under_way: Pass | None = None


class Cursor(BaseModel):
    api: str = ""
    repository: Repository | None = None
    etag: str | None = None
    feeds: dict[str, FeedState] = Field(default_factory=dict)
    # A review updates its pull request, so reviews are asked for only when one has changed.
    reviews_due: bool = False


@dataclass
class Step:
    posts: Sequence[Post] = ()
    gone: Sequence[str] = ()
    problems: list[str] = field(default_factory=list)


class Unseen:
    """The stored rows of a feed that a pass has not come across yet."""

    def __init__(self, feed: Feed, known: Mapping[str, str], under_way: Pass) -> None:
        rows = ((each.partition(" ")[0], key) for key, each in known.items() if feed.is_row(key))
        floor, ceiling = under_way.floor, under_way.ceiling
        self._rows = deque(
            sorted(r for r in rows if (not floor or floor < r[0]) and r[0] < ceiling)
        )
        self.seen: set[str] = set()

    def outside(self, floor: str, ceiling: str) -> list[str]:
        passed = []
        while self._rows and self._rows[-1][0] > ceiling:
            passed.append(self._rows.pop()[1])
        while self._rows and self._rows[0][0] < floor:
            passed.append(self._rows.popleft()[1])
        return [key for key in passed if key not in self.seen]


class Walk:
    """It changes `cursor` as it goes, and never ahead of the step that it yields."""

    def __init__(
        self, api: Api, cursor: Cursor, known: Mapping[str, str], verify: Callable[[], None]
    ) -> None:
        """`verify` raises unless the repository still answers, under the same name."""
        self._api, self._cursor, self._known, self._verify = api, cursor, known, verify
        self.titles: dict[str, str] = {}

    def steps(self, repository: Repository) -> Iterator[Step]:
        kinds: list[type[Feed]] = [Issues, LineComments, Comments]
        if self._api.has_token:
            kinds += [Reviews, Discussions] if repository.has_discussions else [Reviews]
        else:
            cause = f"The reviews and discussions of {repository.full_name} need a token."
            yield Step(problems=[f"{cause} {self._api.token_advice}"])
        for kind in kinds:
            state = self._cursor.feeds.setdefault(kind.name, FeedState())
            try:
                yield from self._feed(kind(self._api, repository.full_name), state)
            except SourceUnavailable as error:
                if isinstance(error, Refused):
                    if error.status == 401:
                        raise
                    state.under_way = None  # Its saved place may be what is wrong.
                cause = f"The {kind.name} of {repository.full_name} cannot be read: {error}"
                yield Step(problems=[cause.replace(f" {KEPT}", "")])

    def _feed(self, feed: Feed, state: FeedState) -> Iterator[Step]:
        if state.under_way:
            yield from self._pass(feed, state, state.under_way, None)
        is_full = not 0 <= time.time() - state.full_at < FULL_WALK_SECONDS
        if isinstance(feed, Reviews) and not (is_full or self._cursor.reviews_due):
            return
        if page := feed.newest(None if is_full else state.etag):
            floor = "" if is_full or not state.watermark else _before(state.watermark)
            watermark = max(page.times, default=state.watermark)
            under_way = Pass(floor=floor, is_full=is_full, watermark=watermark, etag=page.etag)
            yield from self._pass(feed, state, under_way, page)
        if isinstance(feed, Reviews):
            self._cursor.reviews_due = False
        yield Step()

    def _pass(
        self, feed: Feed, state: FeedState, under_way: Pass, newest: Page | None
    ) -> Iterator[Step]:
        floor = under_way.floor
        if newest:  # It may reach further back than was needed, and so show more deletions.
            under_way.floor = min([floor, *newest.times]) if newest.next else ""
        unseen, under_way.floor = Unseen(feed, self._known, under_way), floor
        asked: set[str] = set()
        while True:
            page = newest or self._next_page(feed, under_way)
            yield self._step(feed, page)
            unseen.seen.update(post.key for post in page.posts)
            is_over = _move(feed, under_way := under_way.model_copy(), page, page is newest)
            missing = unseen.outside(LATEST if is_over else under_way.floor, under_way.ceiling)
            yield from self._confirm(feed, missing)
            if is_over:
                break
            if (place := f"{under_way.next} {under_way.floor} {under_way.is_rising}") in asked:
                state.under_way = None
                raise endless(self._api)
            asked.add(place)
            state.under_way, newest = under_way, None
            yield Step()
        state.watermark, state.etag, state.under_way = under_way.watermark, under_way.etag, None
        state.full_at = time.time() if under_way.is_full else state.full_at
        yield Step()

    def _next_page(self, feed: Feed, under_way: Pass) -> Page:
        if not isinstance(feed, RestFeed):
            return feed.older(under_way.floor, under_way.next)
        if under_way.next or not under_way.is_rising:
            try:
                return feed.older(under_way.floor, under_way.next)
            except Refused as refusal:
                if refusal.status != 422 or under_way.is_rising:
                    raise
                under_way.is_rising, under_way.next = True, None
        return feed.oldest(under_way.floor)

    def _step(self, feed: Feed, page: Page) -> Step:
        self.titles |= page.titles
        keys = {post.key for post in page.posts}
        if isinstance(feed, Issues) and any(key.startswith("pull/") for key in keys):
            self._cursor.reviews_due = True
        stored = (key for thread in page.whole for key in self._threads[thread])
        return Step(
            page.posts, [key for key in stored if feed.keys.search(key) and key not in keys]
        )

    def _confirm(self, feed: Feed, keys: list[str]) -> Iterator[Step]:
        for key in keys:
            if page := feed.find(key):
                yield self._step(feed, page)
            else:
                self._verify()  # A repository that is out of sight answers 404 for everything.
                yield Step(gone=[key, *self._threads.get(key, ())])

    @cached_property
    def _threads(self) -> dict[str, list[str]]:
        threads = defaultdict(list)
        for key in self._known:
            threads[thread_of(key)].append(key)
        return threads


def _move(feed: Feed, under_way: Pass, page: Page, is_newest: bool) -> bool:
    """Take the pass past a page. Returns whether that was its last."""
    if under_way.is_rising:
        reached = max(page.times, default=LATEST)
        # Only within one second's rows must it follow a link.
        under_way.next = page.next if reached <= under_way.floor else None
        under_way.floor = max(reached, under_way.floor)
        return not page.next or reached > under_way.ceiling
    under_way.ceiling = min([under_way.ceiling, *page.times])
    if under_way.ceiling < under_way.floor:
        return True
    is_rest = isinstance(feed, RestFeed)
    # After the few newest rows, a REST listing starts again with `since` and full pages.
    under_way.next = None if is_newest and is_rest else page.next
    under_way.is_rising = is_rest and not page.next and len(page.times) >= ROWS
    return not (page.next or under_way.is_rising)


def _before(watermark: str) -> str:
    return stamp(datetime.fromisoformat(watermark) - OVERLAP)
