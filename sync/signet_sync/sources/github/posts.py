"""What GitHub's replies hold, and how each post reads as a document.

A post's key is the end of its link, such as `pull/7#discussion_r42`. A comment means little alone,
so each chunk opens with a line that says what it is and names its thread.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from pydantic import AfterValidator, AliasChoices, AliasPath, AwareDatetime, BaseModel, Field

from signet_sync.sources.formats import Line, chunk_lines
from signet_sync.sources.source import Chunk, Document

_KEY = re.compile(r"/((?:issues|pull|discussions)/[0-9]{1,12}(?:#[a-z_-]{1,30}[0-9]{1,20})?)\Z")
_THREADS = {"issues": "issue", "pull": "pull request", "discussions": "discussion"}
# Code, or else what the page hides: a template's guidance, or words meant for a model alone.
_HIDDEN = re.compile(
    r"(```.*?(?:```|\Z)|`[^`\n]*`)|^<!--.*?(?:-->|\Z)|<!--(?:(?!<!--).)*?-->",
    re.DOTALL | re.MULTILINE,
)
_STANDING = {
    "OWNER": "the owner",
    "MEMBER": "a member",
    "COLLABORATOR": "a collaborator",
    "CONTRIBUTOR": "a contributor",
}
CODE_LINES, CODE_WIDTH = 3, 160


def _key_in(link: str) -> str:
    if not (found := _KEY.search(link)):
        raise ValueError("not a post's link")
    return found[1]


def _in_utc(moment: datetime) -> datetime:
    if not 1970 < moment.year < 9000:
        raise ValueError("not a post's time")
    return moment.astimezone(UTC)


Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Node = TypeVar("Node")


def thread_of(key: str) -> str:
    return key.partition("#")[0]


def number_of(key: str) -> int:
    """That of the post itself: a thread's number, or a comment's id."""
    return int(re.split(r"[^0-9]", key)[-1])


def title_in(stored: str) -> str:
    """Of a thread, from the text that its opening post was stored as."""
    return stored.partition("\n")[0].partition(": ")[2]


class Connection(BaseModel, Generic[Node]):
    nodes: list[Node]
    has_more: bool = Field(validation_alias=AliasPath("pageInfo", "hasNextPage"))
    end: str | None = Field(validation_alias=AliasPath("pageInfo", "endCursor"))

    @property
    def next(self) -> str | None:
        return self.end if self.has_more else None


class Post(BaseModel):
    """Queries give their fields the names that REST uses, so one model reads both."""

    key: Annotated[str, AfterValidator(_key_in)] = Field(validation_alias="html_url")
    body: str | None = None
    login: str | None = Field(None, validation_alias=AliasPath("user", "login"))
    author_association: str | None = None
    hidden_as: str | None = Field(
        None, validation_alias=AliasChoices(AliasPath("minimized", "reason"), "minimizedReason")
    )
    created_at: Moment
    updated_at: Moment

    def document(self, site: str, titles: Mapping[str, str]) -> Document:
        thread = thread_of(self.key)
        standing = _STANDING.get(self.author_association or "")
        notes = ", ".join(filter(None, [self.state_note(), standing and f"by {standing}"]))
        heading = self.opening(f"{_THREADS[thread.partition('/')[0]]} #{number_of(thread)}")
        heading += f" ({notes})" if notes else ""
        heading += f": {' '.join(title.split())}" if (title := titles.get(thread)) else ""
        texts = [chunk.text for chunk in chunk_lines([Line(x, 0) for x in self.text().split("\n")])]
        texts = texts or ([""] if self.key == thread else [])  # A title says something too.
        return Document(
            [Chunk(f"{heading}\n\n{text}".strip(), span="") for text in texts],
            tags=self.tags(),
            time=self.created_at,
            author=f"@{self.login or 'ghost'}",
            link=f"{site}/{self.key}",
            path=self.file(),
            is_reworded=True,
        )

    def opening(self, thread: str) -> str:
        return f"Comment on {thread}"

    def state_note(self) -> str | None:
        return None

    def text(self) -> str:
        if (self.hidden_as or "").lower() in ("spam", "abuse"):
            return ""
        body = (self.body or "").replace("\r\n", "\n")
        return _HIDDEN.sub(lambda found: found[1] or "", body).strip()

    def tags(self) -> list[str]:
        return []

    def file(self) -> str | None:
        return None


class Label(BaseModel):
    name: str = ""


class Issue(Post):
    """Or a pull request."""

    title: str
    state: str
    state_reason: str | None = None
    draft: bool | None = None
    merged_at: str | None = Field(None, validation_alias=AliasPath("pull_request", "merged_at"))
    labels: list[Label | str] = Field(default_factory=list)

    def opening(self, thread: str) -> str:
        return thread.capitalize()

    def state_note(self) -> str:
        if self.state == "open":
            return "draft" if self.draft else "open"
        if self.key.startswith("pull/"):
            return "merged" if self.merged_at else "closed without merging"
        reasons = {"not_planned": " as not planned", "duplicate": " as a duplicate"}
        return f"closed{reasons.get(self.state_reason or '', '')}"

    def tags(self) -> list[str]:
        return [label if isinstance(label, str) else label.name for label in self.labels]


class LineComment(Post):
    path: str
    line: int | None = None
    original_line: int | None = None
    diff_hunk: str | None = None
    in_reply_to_id: int | None = None

    def opening(self, thread: str) -> str:
        line = self.original_line or self.line  # The other moves with every push.
        place = " ".join(self.path.split()) + (f":{line}" if line else "")
        return f"Review {'reply' if self.in_reply_to_id else 'comment'} on {place} in {thread}"

    def text(self) -> str:
        """With the end of its hunk, which is the code that it is about."""
        lines = (self.diff_hunk or "").splitlines()
        if self.in_reply_to_id or not (said := super().text()) or _may_be_secret(lines):
            return super().text()
        code = [line for line in lines[1:][-CODE_LINES:] if len(line) <= CODE_WIDTH]
        return "\n".join([said, "", "```diff", *code, "```"]) if code else said

    def file(self) -> str:
        return self.path


def _may_be_secret(hunk: list[str]) -> bool:
    """Intake knows a key or a private span by its first line, which an excerpt would lose."""
    return any("PRIVATE KEY" in line or "<private" in line.lower() for line in hunk)


class Review(Post):
    state: str

    def opening(self, thread: str) -> str:
        return f"Review of {thread}"

    def state_note(self) -> str | None:
        return None if self.state == "COMMENTED" else self.state.lower().replace("_", " ")


class PullRequest(BaseModel):
    id: str
    key: Annotated[str, AfterValidator(_key_in)] = Field(validation_alias="html_url")
    title: str
    updated_at: Moment
    reviews: Connection[Review]


class Answer(Post):
    """A comment in a discussion."""

    id: str
    is_answer: bool = False
    replies: Connection[Post]

    def state_note(self) -> str | None:
        return "the accepted answer" if self.is_answer else None


class Discussion(Post):
    id: str
    title: str
    closed: bool
    category: str = Field("", validation_alias=AliasPath("category", "name"))
    comments: Connection[Answer]

    def opening(self, thread: str) -> str:
        return thread.capitalize()

    def state_note(self) -> str:
        return "closed" if self.closed else "open"

    def tags(self) -> list[str]:
        return [self.category]


class Repository(BaseModel):
    id: int
    full_name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,100}/[A-Za-z0-9_.-]{1,100}$")
    html_url: str = Field(pattern=r"^https?://[A-Za-z0-9_.:/-]{1,500}$")
    has_discussions: bool = False
