import json
import os
import signal

from signet_mcp.features.capture.client import import_sources, sources_at
from signet_mcp.features.capture.long_turns import PART_CHARACTERS
from signet_sync.transcripts.streams import zstd
from tests.capture.chats import import_files, neutral, said, say
from tests.transcripts.samples import SAMPLES, append


def test_imported_turns_are_found_with_their_neighbours_and_never_added_twice(signet, agent, home):
    row = neutral("s1", "Where is staging?", "On heron.", "Thanks.", timestamp="2026-03-01T09:00Z")
    row["messages"][1]["id"] = "m2"
    path = append(home / "chats.jsonl", row, neutral("s1", "Same key, other words."), [])
    first = signet.json("import", "transcripts", path)
    assert (first["sessions"], first["turns"]) == (2, 4)
    assert first["problems"][0].startswith(f"{path}: line 3 was skipped")

    hit = agent.call("memory_search", query="heron")["hits"][0]
    assert (hit["session_key"], hit["locator"], hit["project"]) == ("s1", "m2", "app")
    assert hit["time"] == "2026-03-01T09:00:00Z"
    detail = agent.call("memory_get", id=hit["id"], context=5)
    around = [turn["content"] for turn in detail["before"] + detail["after"]]
    assert around == ["Where is staging?", "Thanks."]
    origins = [agent.call("memory_get", id=t["id"])["origin"] for t in (detail["before"][0], hit)]
    assert origins == ["user", "other"]

    again = signet.run("import", "transcripts", path).stdout
    assert "Imported 0 turns" in again and "already stored: 4" in again


def test_a_folder_of_every_format_is_imported_without_markers_or_output(agent, home):
    for sample in SAMPLES:
        sample.copy_to(home / "all")
    result = import_files(agent, home / "all")
    assert (result["turns"], result["problems"]) == (sum(len(s.said) for s in SAMPLES), [])
    assert "You prefer tabs." in said(agent) and not any("MARK" in text for text in said(agent))


def test_a_turn_goes_to_its_own_project_else_the_named_one_else_the_cwds(signet, agent, home):
    chats = append(home / "a.jsonl", neutral("a", "own", project="api"), neutral("b", "loose"))
    native = say(home / "n.jsonl", home / "web", "native")
    import_files(agent, chats, native)
    assert import_files(agent, native, project=str(home / "web"))["turns"] == 0
    import_files(agent, chats, native, project="archive")
    assert {p: said(agent, project=p) for p in ("api", "app", "web", "archive")} == {
        "api": ["own"],
        "app": ["loose"],
        "web": ["native"],
        "archive": ["loose", "native"],
    }


def test_history_is_found_where_each_harness_keeps_it(signet, agent, home):
    assert signet.json("import", "history")["files"] == 0
    say(home / "moved" / "projects" / "app" / "s.jsonl", signet.project, "From last year.")
    done = signet.json("import", "history", env={"CLAUDE_CONFIG_DIR": str(home / "moved")})
    assert (done["turns"], said(agent, project="app")) == (1, ["From last year."])


def test_a_file_that_gives_nothing_is_refused_in_one_line(signet, home):
    assert "No such file" in signet.refusal("import", "transcripts", home / "gone.jsonl")
    (home / "empty.jsonl").touch()
    assert "holds no conversation" in signet.refusal("import", "transcripts", home / "empty.jsonl")


def test_no_credential_in_a_transcript_reaches_the_disk(signet, agent, home):
    token = "ghp_" + "k3V9x2Ab7Qd4Fe1Zr8Ty5Ui0Op6As2Df4Gh7"
    row = neutral(f"key {token}", f"Deploy quokka with {token}", "<private>diary</private>")
    row["messages"][0]["id"] = token
    result = import_files(agent, append(home / "a.jsonl", row))
    assert (result["turns"], result["scrubbed"]) == (1, 3)
    files = [path for path in signet.workspace.root.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert b"quokka" in stored and token.encode() not in stored


def test_an_import_outlives_its_leader_and_stores_each_turn_once(agent, home, monkeypatch):
    monkeypatch.setattr("signet_mcp.features.capture.client.FILES_A_CALL", 1)
    rows = [neutral(f"s{n}", *(f"Turn {n} {m}" for m in range(1100))) for n in range(3)]
    paths = [append(home / f"{n}.jsonl", row) for n, row in enumerate(rows)]
    shares = []

    def kill_leader_once(share, tally):
        if not shares:
            os.kill(agent.call("status")["leader"]["pid"], signal.SIGKILL)
        shares.append(share)

    import_files(agent, paths[1])
    tally = import_sources(agent.leader, sources_at(paths), on_progress=kill_leader_once)
    assert (tally.counts["turns"], tally.counts["duplicates"]) == (2200, 1100)
    assert shares == sorted(shares) and shares[-1] == 1
    assert agent.call("status")["counts"]["turn"] == 3300


def test_history_includes_archives_and_older_layouts_and_names_what_it_cannot_read(signet, home):
    def rollout(name):
        header = {"type": "session_meta", "payload": {"id": name}}
        prompt = {"type": "event_msg", "payload": {"type": "user_message", "message": name}}
        return f"{json.dumps(header)}\n{json.dumps(prompt)}\n".encode()

    storage = ".local/share/opencode/storage"
    files = {
        ".codex/archived_sessions/rollout-a.jsonl": rollout("archived") + b'garbage\n{"type": "ev',
        ".codex/sessions/2026/01/02/rollout-b.jsonl.zst": zstd.compress(rollout("packed")),
        ".codex/sessions/rollout-c.json": b'{\n"session": {}, "items": []}',
        f"{storage}/session/p/ses_1.json": b'{"directory": "/home/sam/shop"}',
        f"{storage}/message/ses_1/msg_1.json": b'{"role": "user"}',
        f"{storage}/message/ses_1/msg_2.json": b'{"role": ',
        f"{storage}/part/msg_1/prt_1.json": b'{"type": "text", "text": "stored"}',
    }
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(content)
    problems = signet.json("import", "history")["problems"]
    assert said(signet.client()) == ["archived", "packed", "stored"]
    causes = ("line 3 was skipped", "line 4 is cut short", "not a transcript of codex", "msg_2")
    assert all(cause in problem for cause, problem in zip(causes, problems, strict=True))


def test_a_very_long_turn_is_stored_in_parts_that_split_no_secret(signet, agent, home):
    def filler(characters):
        return ("plain words\n" * characters)[: characters - 1] + "\n"

    key = "\n".join(["-----BEGIN PRIVATE KEY-----", *["MIIEvQIBADANBgkq" * 4] * 20])
    key += "\n-----END PRIVATE KEY-----\n"
    straddling = filler(PART_CHARACTERS - 500) + key + filler(500_000) + "zebra"
    private = f"heron <private>{'landlord ' * 70_000}</private> otter"
    path = append(home / "a.jsonl", neutral("s", straddling, private))
    assert import_files(agent, path)["turns"] == 10
    assert import_files(agent, path)["turns"] == 0
    assert agent.search("zebra") and agent.search("otter")
    log = signet.run("export").stdout
    assert "MIIEvQ" not in log and "landlord" not in log
    assert log.count("plain words") == straddling.count("plain words")
