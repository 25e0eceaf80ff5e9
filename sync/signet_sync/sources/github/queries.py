"""The GraphQL queries. REST has no discussions, and gives reviews one pull request at a time."""

_POST = (
    "html_url: url body user: author { login } author_association: authorAssociation "
    "created_at: createdAt updated_at: updatedAt"
)
_PAGE = "pageInfo { hasNextPage endCursor }"
_REVIEWS = f"{_PAGE} nodes {{ {_POST} state }}"
_REPLIES = f"{_PAGE} nodes {{ {_POST} minimizedReason }}"
_COMMENTS = (
    f"{_PAGE} nodes {{ id {_POST} minimizedReason is_answer: isAnswer "
    f"replies(first: 20) {{ {_REPLIES} }} }}"
)


def _newest(field: str, node: str) -> str:
    return (
        "query($owner: String!, $name: String!, $first: Int!, $after: String) { "
        f"repository(owner: $owner, name: $name) {{ page: {field}(first: $first, after: $after, "
        f"orderBy: {{field: UPDATED_AT, direction: DESC}}) "
        f"{{ {_PAGE} nodes {{ id {node} }} }} }} }}"
    )


def _more(owner: str, field: str, selection: str) -> str:
    return (
        f"query($id: ID!, $after: String!) {{ node(id: $id) {{ ... on {owner} {{ "
        f"page: {field}(first: 100, after: $after) {{ {selection} }} }} }} }}"
    )


PULL_REQUESTS = _newest(
    "pullRequests",
    f"html_url: url title updated_at: updatedAt reviews(first: 30) {{ {_REVIEWS} }}",
)
DISCUSSIONS = _newest(
    "discussions",
    f"{_POST} title closed category {{ name }} comments(first: 30) {{ {_COMMENTS} }}",
)
MORE_REVIEWS = _more("PullRequest", "reviews", _REVIEWS)
MORE_COMMENTS = _more("Discussion", "comments", _COMMENTS)
MORE_REPLIES = _more("DiscussionComment", "replies", _REPLIES)
DISCUSSION = (
    "query($owner: String!, $name: String!, $number: Int!) { "
    "repository(owner: $owner, name: $name) { discussion(number: $number) { id } } }"
)
