"""One repository on a loopback GitHub, with its paging, ETags, limits, redirects and faults."""

import hashlib
import itertools
import json
import random
import re
import threading
import time
from datetime import UTC, datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import graphql

from signet_sync.sources.github.source import GitHubSource
from signet_sync.sources.remote import Access
from tests.sources.places import Place

TOKEN = "opaque-" + "mock-token-for-tests"
# Enough of GitHub's schema to run on. test_github_schemas.py runs on the real one.
_POST = "id: ID! url: String! body: String! author: User authorAssociation: String! "
_POST += "createdAt: String! updatedAt: String!"
_PAGED = "first: Int, after: String"
_TYPES = ("PullRequest", "Review", "Discussion", "DiscussionComment")
SCHEMA = f"""
    type Query {{ repository(owner: String!, name: String!): Repository node(id: ID!): Node }}
    interface Node {{ id: ID! }}
    enum Field {{ UPDATED_AT }} enum Direction {{ DESC }}
    input Order {{ field: Field! direction: Direction! }}
    type User {{ login: String! }} type Category {{ name: String! }}
    type PageInfo {{ hasNextPage: Boolean! endCursor: String }}
    type Repository {{
        pullRequests({_PAGED}, orderBy: Order): PullRequests!
        discussions({_PAGED}, orderBy: Order): Discussions! discussion(number: Int!): Discussion
    }}
    type PullRequest implements Node {{ {_POST} title: String! reviews({_PAGED}): Reviews }}
    type Review {{ {_POST} state: String! }}
    type Discussion implements Node {{
        {_POST} title: String! closed: Boolean! category: Category!
        comments({_PAGED}): DiscussionComments!
    }}
    type DiscussionComment implements Node {{
        {_POST} isAnswer: Boolean! minimizedReason: String replies({_PAGED}): DiscussionComments!
    }}
""" + " ".join(f"type {name}s {{ nodes: [{name}] pageInfo: PageInfo! }}" for name in _TYPES)
LISTINGS = {
    "issues": ("issue", "pull"),
    "issues/comments": ("comment",),
    "pulls/comments": ("line",),
}
ANCHORS = {
    "comment": "issuecomment-",
    "line": "discussion_r",
    "review": "pullrequestreview-",
    "answer": "discussioncomment-",
}
SECONDARY = {"message": "You have exceeded a secondary rate limit. Please wait a few minutes."}


class Reply(NamedTuple):
    status: int
    body: object = None
    headers: dict = {}  # noqa: RUF012


class Seen(NamedTuple):
    path: str
    query: dict
    token: str | None
    status: int


class Post:
    def __init__(self, **fields):
        vars(self).update(fields)
        self.children = []


def iso(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


@cache
def own_schema():
    return graphql.build_schema(SCHEMA)


class GitHub(ThreadingHTTPServer):
    """`fault` is given each request's path and query, and may return a Reply in place of the true
    one. `check` is given every true REST reply."""

    def __init__(self, name="acme/app", prefix="/api/v3"):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin, self.prefix = f"http://127.0.0.1:{self.server_port}", prefix
        self.url = self.origin + prefix
        self.name, self.id, self.old_names, self.strangers = name, 4242, set(), set()
        self.token, self.is_private, self.has_discussions = TOKEN, True, True
        self.posts, self.departed, self.seen = {}, {}, []
        self.clock, self.tick = 1_700_000_000, 600
        self.allowance, self.reset_in = {"core": 5000, "graphql": 5000}, 3600
        self.most_pages, self.announces_end = 300, True
        self.fault = lambda path, query: None
        self.check = lambda path, query, reply: None
        self.schema, self.unlisted = None, ()
        self.lock = threading.RLock()
        self._numbers, self._ids = itertools.count(1), itertools.count(9001)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def __exit__(self, *_):
        self.close()

    def handle_error(self, request, client_address):
        """A leader that is killed hangs up."""

    # What people do.

    def write(self, kind, body, *, under=None, by="ada", standing="MEMBER", **fields):
        with self.lock:
            self.clock += self.tick
            post = Post(kind=kind, body=body, parent=under, by=by, standing=standing, fields=fields)
            post.id, post.created = next(self._ids), self.clock
            post.thread = under.thread if under else post
            post.number = post.thread.number if under else next(self._numbers)
            post.updated = post.thread.updated = self.clock
            self.posts[post.id] = post
            if under:
                under.children.append(post)
            return post

    def issue(self, title, body=None, **fields):
        return self.write("issue", body, title=title, **fields)

    def pull(self, title, body=None, **fields):
        return self.write("pull", body, title=title, **fields)

    def discussion(self, title, body="", **fields):
        return self.write("discussion", body, title=title, **fields)

    def comment(self, under, body, **fields):
        kind = "answer" if under.thread.kind == "discussion" else "comment"
        return self.write(kind, body, under=under, **fields)

    def line_comment(self, pull, body, path, **fields):
        return self.write("line", body, under=pull, path=path, **fields)

    def review(self, pull, body, state="COMMENTED", **fields):
        return self.write("review", body, under=pull, state=state, **fields)

    def edit(self, post, body=None, **fields):
        with self.lock:
            self.clock += self.tick
            post.body, post.updated = body or post.body, self.clock
            post.fields |= fields

    def delete(self, post, status=410):
        """Nothing is updated by it. An issue that is transferred answers 301, or else 404."""
        with self.lock:
            for child in list(post.children):
                self.delete(child)
            del self.posts[post.id]
            if post.parent:
                post.parent.children.remove(post)
            else:
                self.departed[post.number] = status

    def rename(self, name):
        self.old_names.add(self.name)
        self.name = name

    def key(self, post):
        folder = {"issue": "issues", "pull": "pull", "discussion": "discussions"}[post.thread.kind]
        anchor = f"#{ANCHORS[post.kind]}{post.id}" if post.parent else ""
        return f"{folder}/{post.number}{anchor}"

    def link(self, post):
        return f"https://github.com/{self.name}/{self.key(post)}"

    # What the API does.

    def answer(self, path, query, headers, body):
        token = headers.get("Authorization")
        path = path.removeprefix(self.prefix if body is None else self.prefix.removesuffix("/v3"))
        reply = self.fault(path, body or query)
        with self.lock:
            reply = reply or self._limited(path, query, headers, body)
            self.seen.append(Seen(path, body or query, token, reply.status))
        return reply

    def _limited(self, path, query, headers, body):
        token, resource = headers.get("Authorization"), "core" if body is None else "graphql"
        if (token or body) and token != f"Bearer {self.token}":
            return Reply(401, {"message": "Bad credentials"})
        if not headers.get("User-Agent") or headers.get("X-GitHub-Api-Version") != "2022-11-28":
            return Reply(400, {"message": "Bad request"})
        if not self.allowance[resource]:
            message = {"message": "API rate limit exceeded"}
            errors = {"errors": [{"type": "RATE_LIMITED", **message}]}
            reply = Reply(200, errors) if body else Reply(403, message)
        else:
            reply = self._query(body) if path == "/graphql" else self._rest(path, query, token)
            if body is None and reply.status == 200:
                self.check(path, query, reply)
                digest = hashlib.sha256(json.dumps([token, reply.body]).encode()).hexdigest()
                etag = {"ETag": f'W/"{digest}"'}
                is_same = headers.get("If-None-Match") == etag["ETag"]
                reply = (
                    Reply(304, None, etag)
                    if is_same
                    else Reply(200, reply.body, reply.headers | etag)
                )
            self.allowance[resource] -= not (reply.status == 304 and token)
        limits = {"remaining": self.allowance[resource], "reset": int(time.time()) + self.reset_in}
        return reply._replace(
            headers=reply.headers | {f"x-ratelimit-{k}": v for k, v in limits.items()}
        )

    def _rest(self, path, query, token):
        missing = Reply(404, {"message": "Not Found"})
        found = re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(?:/(.+))?", path)
        if not found or (self.is_private and not token):
            return missing
        name, number, rest = found.groups()
        if name in self.strangers:
            return Reply(200, [] if rest else self._repository(name, self.id + 1))
        if name in self.old_names:
            place = f"{self.url}/repositories/{self.id}" + (
                f"/{rest}?{urlencode(query)}" if rest else ""
            )
            return Reply(301, {"message": "Moved Permanently"}, {"Location": place})
        if (name or "").lower() != self.name.lower() and number != str(self.id):
            return missing
        if not rest:
            return Reply(200, self._repository(self.name, self.id))
        if rest in LISTINGS:
            return self._listing(rest, query)
        listing, _, number = rest.rpartition("/")
        for post in self.posts.values():
            if post.kind in LISTINGS[listing] and int(number) == (
                post.id if post.parent else post.number
            ):
                return Reply(200, self._row(post))
        status = self.departed.get(int(number), 404) if listing == "issues" else 404
        elsewhere = {"Location": f"{self.url}/repos/acme/other/issues/1"} if status == 301 else {}
        return Reply(status, {"message": "Gone"}, elsewhere)

    def _listing(self, listing, query):
        """Issues are paged by a cursor. Comments are paged by number, and only so far."""
        posts = [post for post in self.posts.values() if post.kind in LISTINGS[listing]]
        posts = [post for post in posts if post not in self.unlisted]
        if listing == "issues" and query.get("state") != "all":
            posts = [post for post in posts if post.fields.get("state", "open") == "open"]
        if "since" in query:
            since = datetime.fromisoformat(query["since"]).timestamp()
            posts = [post for post in posts if post.updated >= since]
        sign = 1 if query.get("direction") == "asc" else -1

        def place(post):
            return [
                sign * (post.updated if query.get("sort") == "updated" else post.created),
                sign * post.id,
            ]

        posts.sort(key=place)
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        if "after" in query:
            after = json.loads(bytes.fromhex(query["after"]))
            posts = [post for post in posts if place(post) > after]
        elif page > self.most_pages:
            return Reply(422, {"message": "Pagination is limited for this resource."})
        else:
            posts = posts[(page - 1) * size :]
        is_cut = listing != "issues" and page == self.most_pages and self.announces_end
        headers = {}
        if len(posts) > size and not is_cut:
            following = query | {"page": page + 1}
            if listing == "issues":
                following["after"] = json.dumps(place(posts[size - 1])).encode().hex()
            link = f"{self.url}/repositories/{self.id}/{listing}?{urlencode(following)}"
            headers = {"Link": f'<{link}>; rel="next"'}
        return Reply(200, [self._row(post) for post in posts[:size]], headers)

    def _urls(self, names):
        return {f"{name}_url": f"{self.url}/{name}" for name in names.split()} | {"url": self.url}

    def _user(self, login):
        urls = "avatar events followers following gists html organizations received_events repos "
        user = {"login": login, "id": 1, "node_id": "U", "gravatar_id": "", "type": "User"}
        return login and user | self._urls(urls + "starred subscriptions") | {"site_admin": False}

    def _row(self, post):
        row = {"id": post.id, "node_id": str(post.id), "html_url": self.link(post)}
        row |= {"body": post.body, "user": self._user(post.by), "author_association": post.standing}
        row |= {"created_at": iso(post.created), "updated_at": iso(post.updated)}
        fields = dict(post.fields)
        if post.kind == "comment":
            return row | self._urls("issue") | fields
        if post.kind == "line":
            row |= {
                "pull_request_review_id": 1,
                "commit_id": "a" * 40,
                "original_commit_id": "a" * 40,
            }
            row["_links"] = {name: {"href": self.url} for name in ("self", "html", "pull_request")}
            return row | self._urls("pull_request") | {"diff_hunk": "@@ -1 +1 @@"} | fields
        row |= {"number": post.number, "state": "open", "locked": False, "labels": []}
        row |= {"assignee": None, "milestone": None, "closed_at": None}
        row["comments"] = sum(child.kind == "comment" for child in post.children)
        if post.kind == "pull":
            merged = {"merged_at": iso(post.updated) if fields.pop("merged", False) else None}
            row["pull_request"] = self._urls("diff html patch") | merged
        return row | self._urls("comments events labels repository") | fields

    def _repository(self, name, number):
        urls = (
            "archive assignees blobs branches collaborators comments commits compare contents "
            "contributors deployments downloads events forks git_commits git_refs git_tags hooks "
            "issue_comment issue_events issues keys labels languages merges milestones "
            "notifications pulls releases stargazers statuses subscribers subscription tags teams "
            "trees clone git mirror ssh svn"
        )
        counts = ("forks", "open_issues", "watchers", "stargazers", "network", "subscribers")
        flags = ("fork", "has_projects", "has_wiki", "has_pages", "archived", "disabled")
        return {
            **self._urls(urls),
            **dict.fromkeys([*counts[:3], "size", *(f"{each}_count" for each in counts)], 0),
            **dict.fromkeys(flags, False),
            **dict.fromkeys(["description", "homepage", "language", "license"]),
            **dict.fromkeys(["pushed_at", "created_at", "updated_at"], iso(1_600_000_000)),
            **{"id": number, "node_id": "R", "full_name": name, "name": name.partition("/")[2]},
            **{"html_url": f"https://github.com/{name}", "owner": self._user("acme")},
            **{"private": self.is_private, "default_branch": "main", "has_issues": True},
            "has_discussions": self.has_discussions,
        }

    def _query(self, body):
        def threads(kind):
            def resolve(info, orderBy, first, after=None, **_):
                posts = [post for post in self.posts.values() if post.kind == kind]
                return self._connection(posts, lambda post: [-post.updated, -post.id])(
                    info, first, after
                )

            return resolve

        def discussion(info, number):
            posts = (post for post in self.posts.values() if post.kind == "discussion")
            return self._node(next((post for post in posts if post.number == number), None))

        def repository(info, owner, name, **_):
            if f"{owner}/{name}" != self.name:
                raise LookupError
            fields = {"pullRequests": threads("pull"), "discussions": threads("discussion")}
            return fields | {"discussion": discussion}

        root = {"repository": repository, "node": lambda _, id: self._node(self.posts.get(int(id)))}
        result = graphql.graphql_sync(
            self.schema or own_schema(), body["query"], root, variable_values=body["variables"]
        )
        errors = [
            {"message": error.message}
            | ({"type": "NOT_FOUND"} if isinstance(error.original_error, LookupError) else {})
            for error in result.errors or ()
        ]
        return Reply(200, {"data": result.data} | ({"errors": errors} if errors else {}))

    def _connection(self, posts, place=lambda post: [post.id]):
        def resolve(info, first, after=None):
            assert 1 <= first <= 100
            rest = sorted(
                (p for p in posts if not after or place(p) > json.loads(after)), key=place
            )
            end = json.dumps(place(rest[:first][-1])) if rest else None
            page = {"hasNextPage": len(rest) > first, "endCursor": end}
            return {"nodes": [self._node(post) for post in rest[:first]], "pageInfo": page}

        return resolve

    def _node(self, post):
        if post is None:
            raise LookupError
        names = {"pull": "PullRequest", "discussion": "Discussion", "answer": "DiscussionComment"}
        below = self._connection([c for c in post.children if c.kind in ("review", "answer")])
        return {
            **{"__typename": names.get(post.kind), "id": str(post.id), "url": self.link(post)},
            **{"body": post.body or "", "authorAssociation": post.standing},
            "author": post.by and {"__typename": "User", "login": post.by},
            **{"createdAt": iso(post.created), "updatedAt": iso(post.updated)},
            **{"closed": False, "isAnswer": False, "category": {"name": "Ideas"}},
            **dict.fromkeys(["reviews", "comments", "replies"], below),
            **post.fields,
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self, body=None):
        url = urlsplit(self.path)
        reply = self.server.answer(url.path, dict(parse_qsl(url.query)), self.headers, body)
        is_raw = isinstance(reply.body, bytes | None)
        content = (reply.body or b"") if is_raw else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(content)} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = "Content-Length" in reply.headers

    def do_POST(self):
        self.do_GET(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def log_message(self, *arguments):
        pass


def fill(github, count, chance=None, text=lambda: "Some words"):
    """Posts of every kind. About three in ten open a thread, and the rest join a recent one."""
    chance, threads = chance or random.Random(1), []
    for number in range(count):
        body = f"{text()} {number}"
        if not threads or chance.random() < 0.3:
            [start] = chance.choices([github.issue, github.pull, github.discussion], [5, 4, 1])
            threads.append(start(f"Topic {number}", body))
            continue
        thread, roll = chance.choice(threads[-20:]), chance.random()
        if thread.kind == "pull" and roll < 0.5:
            github.line_comment(thread, body, f"src/{number % 50}.py")
        elif thread.kind == "pull" and roll < 0.7:
            github.review(thread, body)
        elif thread.kind == "discussion" and thread.children and roll < 0.5:
            github.comment(thread.children[-1], body)
        else:
            github.comment(thread, body)


class Mirror:
    """Keeps what the source's walks give, as a leader's sweep does."""

    def __init__(self, github, token=TOKEN):
        self.github, self.token = github, token
        self.known, self.documents, self.purged, self.cursor = {}, {}, set(), ""

    def read(self, full=False, most_pages=None):
        """Returns the problems. The mock's `seen` then holds this walk's requests."""
        access = Access(
            secret=lambda names: self.token,
            stored=lambda keys: {key: text for key, text in self.texts().items() if key in keys},
            environment={"PATH": ""},
            api_url=self.github.url,
            full=full,
        )
        source, problems = GitHubSource("github:acme/app", access), []
        self.github.seen.clear()
        for page in itertools.islice(source.walk(self.known, self.cursor), most_pages):
            changed = [key for key, mark in page.items.items() if self.known.get(key) != mark]
            self.documents |= zip(changed, source.read(changed), strict=True)
            self.known |= page.items
            for key in self.known.keys() & page.gone:
                del self.known[key], self.documents[key]
                self.purged.add(key)
            self.cursor = page.cursor
            problems += page.problems
        return problems

    def texts(self):
        return {key: "\n\n".join(c.text for c in d.chunks) for key, d in self.documents.items()}

    def is_true(self):
        """Whether it has every post as it now reads, and no other."""
        texts, posts = self.texts(), {self.github.key(p): p for p in self.github.posts.values()}
        return texts.keys() == posts.keys() and all(
            (post.body or "") in texts[key] for key, post in posts.items()
        )


class GitHubPlace(Place):
    location = "github:acme/app"

    def __init__(self, path):
        self.github = GitHub()
        self.options = {"api_url": self.github.url}
        self.close = self.github.close

    def prepare(self, signet):
        signet.configure("secrets.keychain", False)
        signet.json("secret", "put", "GITHUB_ENTERPRISE_TOKEN", stdin=TOKEN)

    def add(self, *texts):
        for text in texts:
            self._last = self.github.issue("Birds", text)

    def edit_last(self, text):
        self.github.edit(self._last, text)

    def delete_last(self):
        self.github.delete(self._last)

    def break_listing(self):
        self.github.fault = lambda path, query: Reply(404, {"message": "Not Found"})
        return lambda: setattr(self.github, "fault", lambda path, query: None)
