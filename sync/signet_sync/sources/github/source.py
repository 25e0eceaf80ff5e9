"""`github:OWNER/REPO`, or `github:HOST/OWNER/REPO` on an Enterprise host."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from signet_sync.errors import SyncError
from signet_sync.sources.github.api import PUBLIC_HOST, Api, Refused, api_of
from signet_sync.sources.github.feeds import stamp
from signet_sync.sources.github.posts import Repository, thread_of, title_in
from signet_sync.sources.github.walk import Cursor, Step, Walk
from signet_sync.sources.remote import KEPT, Access, RemoteSource
from signet_sync.sources.source import Listing, SourceUnavailable

PREFIX = "github:"
_HOST = r"(?P<host>[a-z0-9](?:[a-z0-9.-]{0,250})(?::[0-9]{1,5})?)"
_NAME = (
    r"(?P<name>[a-z0-9][a-z0-9_-]{0,99}/(?!\.\.?(?:\.git)?(?:/|\Z))[a-z0-9._-]{1,100}?)(?:\.git)?"
)
_SPELLINGS = [
    re.compile(rf"{_NAME}/?"),
    re.compile(rf"https://{_HOST}/{_NAME}(?:[/?#].*)?"),
    re.compile(rf"(?:ssh://)?git@(?P<host>[a-z0-9][a-z0-9.-]{{0,250}})(?::[0-9]+/|[:/]){_NAME}/?"),
    # With no dot or port, the first word of "acme/app/issues" is no host to send a token to.
    re.compile(rf"(?=[^/]*[.:]){_HOST}/{_NAME}/?"),
]


class GitHubSource(RemoteSource):
    noun = "post"

    def __init__(self, location: str, access: Access) -> None:
        super().__init__(location, access)
        *host, owner, name = location.removeprefix(PREFIX).split("/")
        self._host, self._name = host[0] if host else PUBLIC_HOST, f"{owner}/{name}"

    @classmethod
    def locate(cls, written: str, cwd: Path) -> str:
        typed = written.removeprefix(PREFIX).strip().lower()
        if not (found := next(filter(None, (s.fullmatch(typed) for s in _SPELLINGS)), None)):
            raise SyncError(
                "A GitHub source is github:OWNER/REPO, or github:HOST/OWNER/REPO on an Enterprise "
                "host. Give one repository, with no token."
            )
        host = found.groupdict().get("host", PUBLIC_HOST)
        is_public = host in (PUBLIC_HOST, f"www.{PUBLIC_HOST}")
        return f"{PREFIX}{'' if is_public else f'{host}/'}{found['name']}"

    def check(self) -> None:
        with closing(self._api()) as api:
            self.identity = f"{api.base}repositories/{self._find(api, Cursor()).id}"
            if api.variable:
                self.advice = [
                    f"The token in {api.variable} is not saved, so it lasts only while this leader "
                    f"runs. {api.token_advice}"
                ]

    def walk(self, known: Mapping[str, str], cursor: str) -> Iterator[Listing]:
        state = Cursor()
        with suppress(ValidationError):  # At worst, everything is read again.
            state = Cursor.model_validate_json(cursor)
        with closing(self._api()) as api:
            before, repository = state.repository, self._find(api, state)
            is_moved = state.api != api.base or (before and before.html_url != repository.html_url)
            if is_moved or self.access.full:
                state.api, state.feeds = api.base, {}
            walk = Walk(api, state, known, partial(self._verify, api, repository))
            yield self.page({}, cursor=state.model_dump_json())
            for step in walk.steps(repository):
                listing = self._listing(step, repository.html_url, walk.titles)
                yield replace(listing, cursor=state.model_dump_json())

    def address(self, key: str) -> str:
        return f"https://{self._host}/{self._name}/{key}"

    def git_remote(self) -> str:
        return f"https://{self._host}/{self._name}"

    def _api(self) -> Api:
        return Api(self.access.api_url or api_of(self._host), self.access)

    def _listing(self, step: Step, site: str, titles: dict[str, str]) -> Listing:
        if untitled := sorted({thread_of(post.key) for post in step.posts} - titles.keys()):
            titles |= {key: title_in(text) for key, text in self.access.stored(untitled).items()}
        documents = {post.key: post.document(site, titles) for post in step.posts}
        listing = self.page(documents, gone=step.gone, problems=step.problems)
        # The time tells a later walk where in a listing the post should be.
        times = {post.key: stamp(post.updated_at) for post in step.posts}
        return replace(listing, items={k: f"{times[k]} {v}" for k, v in listing.items.items()})

    def _find(self, api: Api, state: Cursor) -> Repository:
        """It is known by its id, since a stranger can take the name that it had."""
        before = state.repository
        targets = [f"repos/{self._name}"]
        if before:
            targets = [f"repos/{before.full_name}", f"repositories/{before.id}"]
        for target in targets:
            try:
                reply = api.get(target, etag=state.etag)
            except Refused as refusal:
                if refusal.status != 404:
                    raise
                continue
            found = before if before and reply.status_code == 304 else api.read(Repository, reply)
            if before is None or found.id == before.id:
                state.repository, state.etag = found, reply.headers.get("etag", state.etag)
                return found
        unseen = "the token cannot see it" if api.has_token else "it is private"
        advice = "Check the name and the token." if api.has_token else api.token_advice
        raise SourceUnavailable(
            f"{api.host} has no repository {before.full_name if before else self._name}"
            f"{' any more' if before else ''}, or {unseen}. {KEPT} {advice}"
        )

    def _verify(self, api: Api, repository: Repository) -> None:
        if self._find(api, Cursor(repository=repository)).full_name != repository.full_name:
            raise SourceUnavailable(f"It was renamed while it was read. {KEPT} Try again later.")
