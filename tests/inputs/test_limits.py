"""Past a limit, every door refuses and names it, in less memory than the input would take."""

import gzip
import json
import os
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from signet_mcp.errors import SignetError
from signet_mcp.features.transfer.log_lines import HEADER
from tests.capture.chats import import_files, neutral
from tests.sources.discord_mock import GUILD, Discord
from tests.sources.github_mock import GitHub, Reply
from tests.sources.places import Repository
from tests.support.mcp_client import Server
from tests.support.product import COMMAND

MB = 1024 * 1024
CAP_MB, FLOOD_MB = 300, 400
CAPPED = ["sh", "-c", f'ulimit -d {CAP_MB * 1024}; exec "$@"', "sh", COMMAND]


@pytest.fixture(autouse=True)
def uncapped_leader(agent):
    """A leader that a capped command started would inherit its cap."""
    agent.call("status")


def capped(signet, *words, stdin=os.devnull):
    with open(stdin, "rb") as source:  # noqa: PTH123
        options = {"cwd": signet.project, "env": signet.environment(), "text": True}
        return subprocess.run([*CAPPED, *words], stdin=source, capture_output=True, **options)


def with_hole(path, before, megabytes, after=""):
    """A file that is mostly one line of zeros, which takes no disk."""
    with path.open("wb") as file:
        file.write(before.encode())
        file.truncate(file.seek(megabytes * MB, os.SEEK_CUR))
        file.write(after.encode())
    return path


def logged(number, content, kind="memory"):
    times = dict.fromkeys(["recorded_at", "occurred_at"], "2026-03-01")
    fields = {"id": f"{kind[0]}_{number:014}", "kind": kind, "content": content, "importance": 0.5}
    return json.dumps(
        {"record": "evidence", "origin": "agent", "agent": "default"} | fields | times
    )


def test_a_server_refuses_each_limit_under_the_requests_id_and_goes_on(signet):
    with closing(Server([*CAPPED, "serve", "--tools", "all"], "/", signet.environment())) as server:
        server.open("2025-11-25")
        stdin = server.process.stdin
        stdin.write(b'{"jsonrpc":"2.0","id":"first","params":{"content":"')
        for _ in range(FLOOD_MB):
            stdin.write(b"x" * MB)
        refused = server.receive()  # The line has not ended.
        assert refused["id"] == "first" and "1 MB" in refused["error"]["message"]

        stdin.write(b'\n{"params":{"id":1,"a":"' + b"x" * 9 * MB + b'"},"jsonrpc":"2.0","id":0}\n')
        stdin.flush()
        assert [server.receive()["id"] for _ in range(2)] == [None, 0]
        for depth in (150, 900, 100_000):
            stdin.write(b'{"id":%d,"params":%s%s}\n' % (depth, b"[" * depth, b"]" * depth))
            stdin.flush()
            refused = server.receive()
            assert refused["id"] == depth and "100 levels" in refused["error"]["message"]

        for item in (b"1", b"[]", b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}'):
            stdin.write(b"[%s]\n" % b",".join([item] * (7 * MB // (len(item) + 1))))
            stdin.flush()
            assert "100 messages" in server.receive()["error"]["message"]

        assert "1 MB" in server.refusal("memory_store", content="\x01" * (MB + 1))
        assert "64 kB" in server.refusal("session_search", query="x" * 65_537)
        assert "200" in server.refusal("memory_list", limit=201)
        assert "100" in server.refusal("apply_ontology_ops", operations=[{}] * 101)
        assert server.call("memory_store", content="[" * 500)["status"] == "stored"


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        (["remember", "-"], "1 MB"),
        (["recall", "-"], "64 kB"),
        (["import", "memories", "/dev/zero"], "100 MB"),
        (["import", "transcripts", "/dev/zero"], "not a regular file"),
        (["secret", "import", "/dev/zero"], "1 MB"),
    ],
)
def test_a_command_refuses_an_endless_input(signet, words, limit):
    done = capped(signet, *words, stdin="/dev/zero")

    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert limit in done.stderr


def test_a_hook_with_an_endless_input_still_gives_context(signet, agent):
    agent.store("Otters nap at noon")

    done = capped(signet, "hook", "session-start", "--harness", "claude-code", stdin="/dev/zero")

    assert (done.returncode, "signet-memory" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("event", ["pre-tool", "post-tool"])
def test_a_tool_hook_with_an_endless_input_lets_the_call_go_on(signet, event):
    done = capped(signet, "hook", event, "--harness", "claude-code", stdin="/dev/zero")

    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (0, "", False)


def test_a_password_manager_that_never_stops_printing_is_refused(signet, home, monkeypatch):
    (program := home / "bin" / "op").parent.mkdir(exist_ok=True)
    program.write_text("#!/bin/sh\ncat /dev/zero >&2 & exec cat /dev/zero\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    signet.configure("secrets.keychain", False)
    signet.at_terminal("secret", "link", "TOKEN", "op://Work/Stripe/key")

    assert "4 MB" in capped(signet, "secret", "exec", "-s", "TOKEN", "true").stderr
    signet.json("secret", "delete", "TOKEN")


# The leader reads these, and its store alone would be over the cap.
READ = """
import sys
from pathlib import Path
from signet_sync.errors import SyncError
from signet_sync.sources.kinds import open_source
from signet_sync.sources.remote import Access
from signet_sync.transcripts import read_transcript
location, url = sys.argv[1:]
try:
    if url == "transcript":
        print([batch.problems for batch in read_transcript(Path(location), "import")])
    else:
        source = open_source(location, Path("none"), Access(lambda names: "token", api_url=url))
        for page in source.walk({}, ""):
            print(page.problems, *source.read(list(page.items)))
except SyncError as error:
    print(error)
"""


def read_capped(location, url=""):
    command = [*CAPPED[:-1], sys.executable, "-c", READ, location, url]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1000:]
    return done.stdout


def test_a_services_reply_that_unpacks_without_end_is_refused():
    reply = Reply(200, gzip.compress(b" " * MB) * FLOOD_MB, {"Content-Encoding": "gzip"})
    with GitHub() as github, closing(Discord()) as discord:
        github.fault, discord.before = lambda *_: reply, lambda _: reply

        assert "64 MB" in read_capped("github:acme/app", github.url)
        assert "64 MB" in read_capped(f"discord:{GUILD}", discord.url)


def test_an_archive_that_unpacks_without_end_is_refused(home):
    def archive(name, method=zipfile.ZIP_DEFLATED, megabytes=FLOOD_MB):
        path = home / f"{len(name)}-{method}.zip"
        with zipfile.ZipFile(path, "w", method, compresslevel=1) as zipped:  # noqa: SIM117
            with zipped.open(name, "w") as file:
                file.write(b'[{"session_key": "a", "messages": []}, "')
                file.writelines([b"x" * MB] * megabytes)
        return path

    package, chats = "Messages/c1/messages.json", "conversations.json"
    assert "100 MB" in read_capped(f"discord-export:{archive(package)}")
    assert "64 MB" in read_capped(archive(chats), "transcript")
    (packed := home / "chats.json.gz").write_bytes(
        gzip.compress(b'[{"session_key": "a", "messages": []},')
        + gzip.compress(b" " * MB) * FLOOD_MB
    )
    assert read_capped(packed, "transcript") == "[[]]\n"  # Blanks are not kept.
    unbounded = zipfile.ZIP_BZIP2, 1
    assert "unpack it first" in read_capped(f"discord-export:{archive(package, *unbounded)}")
    assert "unpack it first" in read_capped(archive(chats, *unbounded), "transcript")


def test_a_commit_over_the_limit_is_reported_and_its_neighbour_is_read(home):
    repository = Repository(home / "shop")
    repository.add("Start the shop", "x" * 2 * MB)

    said = read_capped(repository.location)

    assert "1 MB" in said and "Start the shop" in said


def test_a_log_loses_only_the_records_that_are_over_a_limit(signet, home):
    over = "word " * (MB // 4)
    before = f"{json.dumps(HEADER)}\n{logged(1, over)}\n{logged(2, over, 'turn')}\n"
    log = with_hole(home / "log.jsonl", before, FLOOD_MB, f"\n{logged(3, 'Small')}\n")

    result = json.loads(capped(signet, "import", "memories", log, "--json").stdout)

    causes = {each["line"]: each["cause"] for each in result["rejections"]}
    assert (result["imported"], sorted(causes)) == (2, [2, 4])
    assert "1 MB" in causes[2] and "12 MB" in causes[4]


def test_a_document_over_the_limit_is_reported_and_its_neighbour_is_read(signet):
    with_hole(signet.project / "huge.txt", "", 101)
    (signet.project / "small.txt").write_text("The heron waits")

    files = signet.json("source", "add", signet.project)["files"]

    assert [each["outcome"] for each in files] == ["failed", "indexed"]
    assert "100 MB" in files[0]["cause"]


def test_a_turn_that_is_larger_than_any_request_can_still_be_exported(signet, agent, home):
    said = "\x01" * 3 * MB + "end"  # Each takes six bytes in JSON.
    sessions = [neutral("long", said), neutral("k" * 1001, "Its key is too long")]
    (path := home / "chat.jsonl").write_text("\n".join(map(json.dumps, sessions)))
    assert "1,000 characters" in import_files(agent, path)["problems"][0]

    records = map(json.loads, signet.run("export").stdout.splitlines())
    # It is stored in parts, and this leader also holds what other tests have saved.
    assert said in "".join(each.get("content", "") for each in records)


def test_a_few_lines_cannot_multiply_into_gigabytes(signet, home):
    aliases = [f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 60)]
    fields = ["description: d", "a0: &a0 [x]", *aliases, "date: *a59", "tags: &t [one, *t]"]
    (note := home / "note.md").write_text("\n".join(["---", *fields, "---", "Body"]))
    doubled = [f"V{n}=${{V{n - 1}}}${{V{n - 1}}}" for n in range(1, 60)]
    (env := home / "vars.env").write_text("\n".join(["V0=abcdefgh", *doubled]))

    assert "not a date" in capped(signet, "import", "memories", note).stderr
    assert "64 kB" in capped(signet, "secret", "import", env).stderr


def test_a_folder_whose_git_files_are_pipes_or_devices_is_still_a_project(signet, home):
    (home / "pipe").mkdir()
    os.mkfifo(home / "pipe" / ".git")
    (git := home / "device" / ".git").mkdir(parents=True)
    (git / "HEAD").write_text("ref: refs/heads/main")
    (git / "commondir").write_text("")
    (git / "config").symlink_to("/dev/zero")

    for name in ("pipe", "device"):
        client = signet.client(cwd=home / name)
        assert client.call("memory_get", id=client.store(name))["project"] == name


def test_settings_that_nest_without_end_are_named(signet, agent):
    path = signet.workspace.settings_file
    sound = path.read_text()
    path.write_text("tools = " + "[" * 100_000)
    try:
        with pytest.raises(SignetError, match="nests too deeply"):
            agent.call("status")
    finally:
        path.write_text(sound)
