"""What must hold for every harness."""

import json
import shlex
import stat
from pathlib import Path

import pytest

from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile
from signet_sync.harnesses.block import with_block
from signet_sync.harnesses.connection import Connection, backup_of, check_harness
from signet_sync.harnesses.descriptor import all_harnesses
from signet_sync.harnesses.editors.document import Document
from signet_sync.harnesses.entries import key_path
from signet_sync.harnesses.installation import Launch, locate
from signet_sync.harnesses.routes import instruction_file
from signet_sync.harnesses.textfile import Change

LAUNCH = Launch(Path('/opt/it\'s "here"/signet'), Path("/data/my {work} space é"))
MOVED = Launch(Path("/usr/local/bin/signet"), Path("/data/elsewhere"))
USERS_FILE = {
    "json": '{\r\n\t"theme": "dark"\r\n}',
    "json5": '\ufeff// Mine.\n{\n    "theme": "dark" // Easier on the eyes.\n}\n',
    "toml": "# Mine.\ntheme   = 'dark'\n\n[other]\nsize = 1_000",
    "yaml": "# Mine.\r\ntheme:   'dark'\r\nother:\r\n    - 1\r\n",
}


@pytest.fixture(params=[harness.name for harness in all_harnesses()])
def installation(request):
    return locate(request.param)


@pytest.fixture
def configs(installation):
    """The harness's files as a user has them, with an entry beside each of ours."""
    configs = {installation.path(*config.path): config for config in installation.harness.configs}
    for path, config in configs.items():
        textfile.write(path, USERS_FILE[config.format].encode())
        add_users_entries(path, config, "mine")
        path.chmod(0o640)
    if path := instruction_file(installation):
        textfile.write(path, b"My own instructions.")
    return configs


def opened(path, config):
    return Document(path, config.format, path.read_bytes())


def add_users_entries(path, config, name):
    document = opened(path, config)
    for key in config.set:
        document.put((*key_path(key)[:-1], name), {"command": name})
    for key, items in config.append.items():
        end = len(document.get(key_path(key)) or [])
        document.put(
            (*key_path(key), end), name if isinstance(items[0], str) else {"command": name}
        )
    path.write_bytes(document.content)


def snapshot(folder):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def connect(installation, launch=LAUNCH):
    block = None
    if path := instruction_file(installation):
        content = textfile.read(path)
        block = Change(path, content, with_block(content, "Be brief.", path))
    plan = Connection(installation, launch).plan_connect(block)
    plan.apply()
    return plan


def disconnect(installation):
    Connection(installation, LAUNCH).plan_disconnect().apply()


def fixes(installation, launch=LAUNCH):
    checks = check_harness(Connection(installation, launch))
    return {check.link: check.fix for check in checks if check.fix}


def test_planning_shows_a_diff_and_changes_nothing(home, installation, configs):
    before = snapshot(home)
    diff = "".join(c.diff() for c in Connection(installation, MOVED).plan_connect().visible())
    assert any(line.startswith("+") and str(MOVED.signet) in line for line in diff.splitlines())
    assert snapshot(home) == before


def test_connecting_again_changes_nothing(installation, configs):
    assert connect(installation).changes
    assert connect(installation).changes == []


def test_connecting_backs_up_and_keeps_what_the_user_has(installation, configs):
    before = {path: path.read_bytes() for path in configs}
    connect(installation)
    for path, content in before.items():
        remaining = iter(path.read_bytes())
        assert all(byte in remaining for byte in content)
        assert b"signet" in path.read_bytes()
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        assert backup_of(path).read_bytes() == content
        assert stat.S_IMODE(backup_of(path).stat().st_mode) == 0o600


def test_disconnecting_restores_every_byte_even_after_signet_moved(home, installation, configs):
    before = snapshot(home)
    connect(installation, MOVED)
    connect(installation)
    assert not any(str(MOVED.signet).encode() in path.read_bytes() for path in configs)
    disconnect(installation)
    assert snapshot(home) == before


def test_disconnecting_removes_the_files_and_folders_that_were_made(home, installation):
    connect(installation)
    assert snapshot(home)
    disconnect(installation)
    assert snapshot(home) == {}


@pytest.mark.parametrize("reconnect", [False, True])
def test_disconnecting_keeps_what_the_user_added_since(installation, configs, reconnect):
    expected = {}
    for path, config in configs.items():
        original = path.read_bytes()
        add_users_entries(path, config, "later")
        expected[path] = path.read_bytes().split()
        path.write_bytes(original)
    connect(installation, MOVED)
    for path, config in configs.items():
        add_users_entries(path, config, "later")
    if reconnect:
        connect(installation)
    disconnect(installation)
    assert {path: path.read_bytes().split() for path in configs} == expected


def test_disconnecting_needs_no_receipt_or_backup(home, installation, configs):
    before = {path: opened(path, config).get(()) for path, config in configs.items()}
    connect(installation)
    for path in [*home.rglob("*.signet-backup"), *home.rglob(".signet-receipt.json")]:
        path.unlink()
    disconnect(installation)
    assert {path: opened(path, config).get(()) for path, config in configs.items()} == before


def test_a_linked_config_stays_a_link(home, installation, configs):
    for number, path in enumerate(configs):
        path.symlink_to(path.rename(home / f"dotfile-{number}"))
    before = snapshot(home)
    connect(installation)
    assert all(path.is_symlink() and b"signet" in path.read_bytes() for path in configs)
    disconnect(installation)
    assert snapshot(home) == before


@pytest.mark.parametrize("damage", ["unparsable", "read-only"])
def test_a_file_that_cannot_be_edited_stops_everything(home, installation, configs, damage):
    path = list(configs)[-1]
    path.write_text("{ [ oops") if damage == "unparsable" else path.chmod(0o444)
    before = snapshot(home)
    with pytest.raises(SyncError, match=path.name):
        connect(installation)
    assert snapshot(home) == before


def test_secret_exec_is_never_approved(installation):
    written = b"".join(change.after for change in connect(installation).visible())
    assert b"serve" in written
    for approval in (b"secret_", b'"trust"', b'"mcp__signet"', b"signet__*", b"default_tools"):
        assert approval not in written


def test_checks_name_the_fix_until_the_harness_is_connected(installation):
    assert fixes(installation)["config"] == f"Run `signet connect {installation.name}`."
    connect(installation)
    assert "config" not in fixes(installation)
    assert "config" in fixes(installation, MOVED)


def test_hook_commands_survive_the_shell(home):
    connect(locate("claude-code"))
    (group,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["Stop"]
    assert shlex.split(group["hooks"][0]["command"]) == [
        *(str(LAUNCH.signet), "hook", "checkpoint"),
        *("--harness", "claude-code", "--workspace", str(LAUNCH.workspace)),
    ]


def test_a_hook_that_the_user_put_in_our_group_survives(home):
    connect(locate("claude-code"))
    path = home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"][0]["hooks"].append({"command": "say done"})
    path.write_text(json.dumps(settings))
    disconnect(locate("claude-code"))
    assert json.loads(path.read_text()) == {
        "hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}
    }


def test_a_permission_that_the_user_had_already_survives(home):
    path, mine = home / ".claude/settings.json", {"allow": ["mcp__signet__memory_get"]}
    textfile.write(path, json.dumps({"permissions": mine, "hooks": {}}).encode())
    connect(locate("claude-code"))
    path.write_text(path.read_text() + "\n")
    disconnect(locate("claude-code"))
    assert json.loads(path.read_text()) == {"permissions": mine, "hooks": {}}


def test_options_that_the_user_gave_our_server_survive_reconnecting(home):
    connect(locate("pi"))
    path = home / ".pi/agent/mcp.json"
    config = json.loads(path.read_text())
    config["mcpServers"]["signet"]["args"] += ["--agent", "reviewer"]
    config["mcpServers"]["signet"]["env"] = {"A": "b"}
    path.write_text(json.dumps(config))
    connect(locate("pi"), MOVED)
    server = json.loads(path.read_text())["mcpServers"]["signet"]
    assert server["args"][-3:] == [str(MOVED.workspace), "--agent", "reviewer"]
    assert server["env"] == {"A": "b"}


@pytest.mark.parametrize(
    ("file", "content"),
    [("mcp.json", '{"mcpServers": {"signet": {"url": "x"}}}'), ("extensions/signet.ts", "mine")],
)
def test_something_else_named_signet_is_left_alone(home, file, content):
    path = home / ".pi/agent" / file
    textfile.write(path, content.encode())
    with pytest.raises(SyncError, match=path.name):
        connect(locate("pi"))
    disconnect(locate("pi"))
    assert path.read_text() == content


def test_two_harnesses_cannot_be_connected_in_one_folder(home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(home / "agent"))
    connect(locate("pi"))
    with pytest.raises(SyncError, match="is connected as pi"):
        connect(locate("oh-my-pi"))


@pytest.mark.parametrize(("before", "after"), [(None, None), (["a"], ["a", "signet"])])
def test_openclaws_allow_list_is_extended_but_never_created(home, before, after):
    path = home / ".openclaw/openclaw.json"
    textfile.write(path, json.dumps({"plugins": {"allow": before} if before else {}}).encode())
    connect(locate("openclaw"))
    assert json.loads(path.read_text())["plugins"].get("allow") == after


def test_a_file_that_changed_after_planning_is_not_overwritten(home):
    plan = Connection(locate("claude-code"), LAUNCH).plan_connect()
    (home / ".claude.json").write_text('{"new": 1}')
    with pytest.raises(SyncError, match="changed just now"):
        plan.apply()
    assert [path.read_text() for path in home.iterdir()] == ['{"new": 1}']


def test_disconnecting_sets_aside_a_hand_edit_in_the_block(home):
    connect(locate("codex"))
    path = home / ".codex/AGENTS.md"
    path.write_text(path.read_text().replace("brief", "kind"))
    disconnect(locate("codex"))
    assert [file.read_text() for file in path.parent.iterdir()] == ["Be kind.\n"]


def test_checks_notice_untrusted_and_switched_off_hooks(home):
    connect(locate("codex"))
    assert "accept Signet's hooks" in fixes(locate("codex"))["hook trust"]
    with (home / ".codex/config.toml").open("a") as config:
        for event in (
            *("session_start", "user_prompt_submit", "stop", "pre_compact", "session_end"),
            *("pre_tool_use", "post_tool_use"),
        ):
            config.write(
                f'[hooks.state."{home}/.codex/hooks.json:{event}:0:0"]\ntrusted_hash = "x"\n'
            )
        config.write("[features]\nhooks = false\n")
    assert fixes(locate("codex")) == {"switch": "Remove that setting."}
