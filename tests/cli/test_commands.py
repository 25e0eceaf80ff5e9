import pytest


def test_a_memory_from_saving_to_recovery(signet):
    first = signet.json("remember", "The API is on port 8443", "--tags", "infra,api")["id"]
    second = signet.json("edit", first, "--content", "-", stdin="The API is on port 9443\n")["id"]

    assert "port 9443" in signet.run("recall", "api", "port").stdout
    assert signet.json("show", second)["tags"] == ["infra", "api"]
    assert signet.json("feedback", second, "-1") == {"rated": [second]}
    assert signet.json("forget", "--query", "port")["ids"] == [second]
    signet.json("forget", second)
    assert signet.json("list")["memories"] == []
    signet.json("recover", second)
    assert len(signet.json("history", second)["versions"]) == 2


def test_json_is_the_tools_structured_result(signet):
    signet.json("remember", "--global", "Prefers tea")

    assert signet.json("list") == signet.serve().call("memory_list")


@pytest.mark.parametrize(("typed", "left"), [("y\n", 0), ("\n", 1)])
def test_forgetting_by_query_asks_at_a_terminal(signet, agent, typed, left):
    agent.store("The old host is kestrel")

    assert "kestrel" in signet.at_terminal("forget", "--query", "kestrel", typed=typed).stdout
    assert len(agent.listed()) == left


def test_wrong_usage_exits_2_and_a_refusal_exits_1(signet):
    assert signet.run("remember").returncode == 2
    assert signet.run("forget").returncode == 2
    assert "blank" in signet.refusal("remember", " ")
    assert "not a date" in signet.refusal("recall", "x", "--since", "yesterdayish")
    assert "not UTF-8" in signet.refusal("remember", "-", stdin=b"caf\xe9")
    assert "not UTF-8" in signet.refusal("remember", b"caf\xe9")


def test_text_survives_an_ascii_locale(signet):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    signet.json("remember", "café 连接池", env=ascii_only)

    assert signet.json("recall", "连接池", env=ascii_only)["hits"][0]["content"] == "café 连接池"
    assert signet.run("list", env=ascii_only).returncode == 0


def test_stored_text_cannot_drive_the_terminal(signet, agent):
    agent.store("Title \x1b]0;owned\x07 and \rreturn")

    shown = signet.run("list").stdout
    assert "Title \\x1b]0;owned\\x07" in shown and not {"\x1b", "\x07", "\r"} & set(shown)


def test_the_workspace_comes_from_the_flag_before_the_environment(signet, home):
    saved = signet.json("remember", "Here")["id"]
    elsewhere = {"SIGNET_WORKSPACE": str(home / "unused")}

    for words in (["list", "--workspace", "~/.agents"], ["--workspace", "../../.agents", "list"]):
        assert signet.json(*words, env=elsewhere)["memories"][0]["id"] == saved
    assert not (home / "unused").exists()


def test_config_keeps_comments_and_refuses_what_is_wrong(signet):
    path = signet.workspace.settings_file
    path.write_text("# Mine\n" + path.read_text())

    signet.json("config", "set", "leader.idle_exit_seconds", "42")
    signet.json("config", "set", "embedding.query_prefix", "query: ")
    signet.json("config", "set", "server.tools", "memory")
    written = path.read_text()
    assert written.startswith("# Mine\n")
    assert signet.json("config", "get", "leader.idle_exit_seconds")["value"] == 42
    assert signet.json("config", "get", "embedding")["embedding.query_prefix"] == "query: "

    assert "Did you mean frozen?" in signet.refusal("config", "set", "frozn", "true")
    assert "valid number" in signet.refusal("config", "set", "leader.idle_exit_seconds", "soon")
    assert "no setting" in signet.refusal("config", "get", "nothing.here")
    assert path.read_text() == written


def test_agents_are_added_and_listed(signet):
    signet.json("agent", "add", "reviewer", "--group", "team")

    listed = {each["name"]: each["read_policy"] for each in signet.json("agent", "list")["agents"]}
    assert listed == {"default": "shared", "reviewer": "group"}
    assert "needs a group" in signet.refusal("agent", "set", "other", "--policy", "group")
