"""Requests, queries and the mock's replies, held to the schemas that GitHub publishes on npm."""

import json
import re

import graphql
import pytest
from jsonschema import Draft4Validator
from pydantic import AliasChoices, AliasPath

from signet_sync.sources.github import feeds, queries
from signet_sync.sources.github.posts import Repository
from tests.conftest import REPOSITORY
from tests.sources.github_mock import GitHub, Mirror, fill

PACKAGES = REPOSITORY / ".cache" / "github-schemas" / "node_modules" / "@octokit"
QUERIES = [text for name, text in vars(queries).items() if re.fullmatch("[A-Z][A-Z_]+", name)]
REST_FEEDS = (feeds.Issues, feeds.Comments, feeds.LineComments)
MOST_NODES = 500_000

pytestmark = pytest.mark.skipif(not PACKAGES.exists(), reason=".ci/run installs GitHub's schemas")


def with_null(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema names a type."""
    if node.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, node | {"nullable": False}]}
    return node


class Description:
    def __init__(self, name):
        text = (PACKAGES / "openapi" / "generated" / f"{name}.json").read_text()
        self.whole = json.loads(text, object_hook=with_null)

    def resolved(self, node):
        while "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            node = self.whole["components"][kind][name]
        return node

    def operation(self, path):
        rest = re.sub(r"^/(?:repos/[^/]+/[^/]+|repositories/\d+)", "", path)
        rest = re.sub(r"\d+$", "{comment_id}" if "comments" in rest else "{issue_number}", rest)
        return self.whole["paths"][f"/repos/{{owner}}/{{repo}}{rest}"]["get"]

    def content(self, path):
        return self.operation(path)["responses"]["200"]["content"]["application/json"]

    def faults(self, schema, value):
        validator = Draft4Validator(schema | {"components": self.whole["components"]})
        return [error.message for error in validator.iter_errors(value)]

    def faults_of(self, path, query, reply):
        parameters = map(self.resolved, self.operation(path)["parameters"])
        schemas = {each["name"]: each["schema"] for each in parameters}
        # The cursor is in GitHub's links, but not in its description.
        asked = {k: int(v) if v.isdigit() else v for k, v in query.items() if k != "after"}
        return [
            *self.faults({"properties": schemas, "additionalProperties": False}, asked),
            *self.faults(self.content(path)["schema"], reply.body),
        ]


@pytest.fixture(scope="module", params=["api.github.com", "ghes-3.17"])
def description(request):
    return Description(request.param)


@pytest.fixture(scope="module")
def schema():
    introspection = json.loads((PACKAGES / "graphql-schema" / "schema.json").read_text())
    return graphql.build_client_schema(introspection, assume_valid=True)


def test_a_whole_read_keeps_to_both_schemas(description, schema):
    with GitHub() as github:
        faults, checked = [], set()

        def check(path, query, reply):
            faults.extend(description.faults_of(path, query, reply))
            checked.add(description.operation(path)["operationId"])

        github.check, github.schema = check, schema
        fill(github, 150)
        github.issue("No body and no author", by=None)
        mirror = Mirror(github)
        assert mirror.read() == [] and mirror.is_true()
        # A row that is stored but not listed is asked for by itself.
        github.unlisted = {post.kind: post for post in github.posts.values()}.values()
        assert mirror.read(full=True) == [] and mirror.is_true()

    assert faults == [] and len(checked) == 7


def test_the_check_notices_a_wrong_reply(description):
    schema = description.content("/repos/a/b/issues/1")["schema"]
    assert "'title' is a required property" in description.faults(schema, {"body": None})


def test_githubs_own_examples_are_read(description):
    for path, shape in [("", Repository), *((f"/{f.path}", f.shape) for f in REST_FEEDS)]:
        for example in description.content(f"/repos/a/b{path}")["examples"].values():
            value = description.resolved(example)["value"]
            assert [shape.model_validate(row) for row in (value if path else [value])]


def test_every_field_that_is_read_is_one_that_github_describes():
    description = Description("api.github.com")
    for path, shape in [("", Repository), *((f"/{f.path}/1", f.shape) for f in REST_FEEDS)]:
        row = description.resolved(description.content(f"/repos/a/b{path}")["schema"])
        for name, field in shape.model_fields.items():
            alias = field.validation_alias or name
            if not isinstance(alias, AliasChoices) or shape is feeds.Comments.shape:
                alias = alias.choices[0] if isinstance(alias, AliasChoices) else alias
                assert (alias.path[0] if isinstance(alias, AliasPath) else alias) in row[
                    "properties"
                ]


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_each_query_is_valid_and_within_the_limit_on_nodes(schema, query):
    assert graphql.validate(schema, graphql.parse(query)) == []
    nodes, level = 0, 1
    for size in re.findall(r"first: (\$first|\d+)", query):
        nodes += (level := level * (100 if size == "$first" else int(size)))
    assert nodes <= MOST_NODES
