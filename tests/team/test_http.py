"""The HTTP door: tokens, Host and Origin, and the route for other Signets."""


def test_a_token_saves_and_finds_by_both_routes(http_server):
    ana = http_server.member("ana", working_in="remote:example.com/acme/shop")
    saved = ana.store("Staging deploys from the release branch")

    found = ana.mcp("tools/call", name="memory_search", arguments={"query": "staging"}).json()

    assert [hit["id"] for hit in found["result"]["structuredContent"]["hits"]] == [saved]
    assert ana.search("staging") == [saved]
    assert http_server.post({"operation": "whoami"}, path="/call").status_code == 401
