"""Discord's data package and DiscordChatExporter's files."""

import json
import shutil
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_sync.sources.discord.export import ExportSource
from signet_sync.sources.discord.export_files import is_export
from signet_sync.sources.source import SourceUnavailable
from tests.sources.discord_mock import GUILD
from tests.sources.discord_places import DAY, Reader, exported_message, id_at, write_export
from tests.support.fuzzing import damaged, mutate

TALK = [
    exported_message(0, "Why did we drop Redis?"),
    exported_message(1, "Pinned a message.", type="ChannelPinnedMessage"),
    exported_message(2, "It lost jobs, café", "Bob", attachments=[{"fileName": "log.txt"}]),
]
READ = (
    "Birders > #general\nAda (2024-03-01 10:00 UTC): Why did we drop Redis?\n"
    "Bob (10:02): It lost jobs, café\n[file: log.txt]"
)
CSV = (
    "AuthorID,Author,Date,Content,Attachments,Reactions\n"
    '"7","Ada","2024-03-01T11:00:00.0000000+01:00","Why did we drop Redis?","",""\n'
    '"8","Bob","2024-03-01T11:02:00.0000000+01:00","It lost jobs, café","https://h/log.txt?x",""\n'
)


def write_package(root, top="Messages", prefix="c", form="json"):
    rows = {
        "500": [
            (id_at(2), "It lost jobs", "https://h/a/log.txt?hm=1"),
            (id_at(0), "Redis, no", ""),
        ],
        "600": [(id_at(DAY), "See you at noon", "")],
        "700": [],
    }
    files = {
        "README.txt": "Welcome to your Discord Data Package!",
        "Konto/user.json": {"id": "7", "username": "ada", "global_name": "Ada", "email": "a@b.c"},
        f"{top}/index.json": {"500": "general in Birders", "600": "Direct Message with bob#0"},
        f"{top}/{prefix}500/channel.json": {
            "name": "general",
            "guild": {"id": GUILD, "name": "Birders"},
        },
        f"{top}/{prefix}600/channel.json": {"id": "600", "type": "DM", "recipients": ["7", "8"]},
        f"{top}/{prefix}800/channel.json": {"id": "800"},
    }
    for channel, messages in rows.items():
        keys, name = ("ID", "Contents", "Attachments", "Timestamp"), f"{top}/{prefix}{channel}"
        table = [",".join(keys), *(f'{n},"{text}",{link},' for n, text, link in messages)]
        objects = [
            dict(zip(keys, (*each, "2024-03-01 02:00:00"), strict=True)) for each in messages
        ]
        files[f"{name}/messages.{form}"] = objects if form == "json" else "\n".join(table)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def read(path):
    return Reader(lambda: ExportSource(path)).walk()


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("layout", [(), ("Wiadomości",), ("messages", "", "csv")])
def test_a_data_package_of_any_age_or_language_is_read(tmp_path, layout, zipped):
    path = write_package(tmp_path / "package", *layout)
    if zipped:
        shutil.make_archive(path, "zip", path)
        path = path.with_suffix(".zip")

    reader = read(path)

    assert is_export(path) and reader.problems == []
    assert reader.texts() == [
        "Birders > #general\nAda (2024-03-01 10:00 UTC): Redis, no\n"
        "Ada (10:02): It lost jobs\n[file: log.txt]",
        "Direct Message with bob#0\nAda (2024-03-02 10:00 UTC): See you at noon",
    ]
    assert [each.link for each in reader.documents.values()] == [
        f"https://discord.com/channels/{GUILD}/500/{id_at(0)}",
        f"https://discord.com/channels/@me/600/{id_at(DAY)}",
    ]


def test_a_part_of_a_package_is_read_with_its_names(tmp_path):
    top = write_package(tmp_path) / "Messages"
    for part in (top, top / "c600", top / "c600" / "messages.json"):
        assert is_export(part)
        assert read(part).texts()[-1].startswith("Direct Message with bob#0\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_exporters_json_and_csv_read_alike(tmp_path, encoding):
    as_json = write_export(tmp_path / "a.json", TALK[::-1])
    as_json.write_text(as_json.read_text(), encoding, newline="\r\n")
    (as_csv := tmp_path / "general [500].csv").write_text(CSV, encoding, newline="\r\n")

    assert read(as_json).texts() == [READ]
    assert read(as_csv).texts() == [READ.removeprefix("Birders > #")]


def test_columns_may_be_moved_and_a_type_of_a_later_exporter_is_read(tmp_path):
    moved = "Content;Author ID;Date;Author\nHello;7;2024-03-01T10:00:00Z;Ada\n"
    (tmp_path / "moved.csv").write_text(moved)
    types = ["Whisper", "20", "8", "GuildMemberJoin"]
    write_export(tmp_path / "a.json", [exported_message(n, t, type=t) for n, t in enumerate(types)])

    assert read(tmp_path).said() == ["20", "Hello", "Whisper"]


def test_parts_and_repeats_of_a_channel_merge_and_the_latest_wording_wins(tmp_path):
    draft = exported_message(2, "Draft", "Bob")
    write_export(tmp_path / "z-old.json", [TALK[0], draft], exported="2024-03-02T00:00:00Z")
    write_export(tmp_path / "a-new.json", TALK[1:])
    thread = {"id": "501", "type": "GuildPublicThread", "category": "general", "name": "Queues"}
    talk = [exported_message(DAY, "One"), exported_message(9 * DAY, "Two")]
    write_export(tmp_path / "thread.json", talk, **thread)

    assert read(tmp_path).texts() == [
        READ,
        "Birders > #general > Queues\nAda (2024-03-02 10:00 UTC): One\n"
        "Ada (2024-03-10 10:00 UTC): Two",
    ]


@pytest.mark.parametrize("kept", [0, 30, 700])
def test_a_file_that_is_cut_short_is_named_and_purges_nothing(tmp_path, kept):
    path = write_export(tmp_path / "general.json", TALK)
    reader = read(tmp_path)
    path.write_text(path.read_text()[:kept])
    write_export(tmp_path / "other.json", [exported_message(DAY, "Fine")], id="501")

    for _ in range(2):
        assert reader.walk().said() == ["Fine", "It lost jobs, café", "Why did we drop Redis?"]
        assert "general.json was not read" in reader.problems[0]

    path.unlink()
    assert (reader.walk().said(), reader.problems) == (["Fine"], [])


def test_a_folder_of_notes_is_never_taken_for_an_export(tmp_path):
    write_export(tmp_path / "general.json", TALK)
    assert is_export(tmp_path)
    (tmp_path / "notes.md").write_text("A note")
    assert not is_export(tmp_path)


def test_each_command_that_a_person_would_try(signet, agent, home):
    export = write_export(home / "Birders - general [500].json", TALK)
    package = shutil.make_archive(home / "package", "zip", write_package(home / "unpacked"))
    commands = [["import", "discord"], ["import", "transcripts"], ["source", "add"]]

    counts = [signet.json(*command, export)["indexed"] for command in commands]
    assert counts == [1, 0, 0]
    assert signet.json("source", "add", f"discord:{package}")["indexed"] == 2
    assert "signet import discord" in signet.refusal("import", "memories", package)
    (page := home / "general.html").write_text("<p>Hello")
    assert "JSON or CSV" in signet.refusal("import", "discord", page)

    own = agent.call("memory_get", id=agent.search("see you at noon")[0])
    assert (own["origin"], own["speaker"]) == ("other", "Ada")

    export.unlink()
    assert signet.json("source", "sync")["unchanged"] == 3
    assert "source_unavailable" not in agent.call("status")["degraded"]
    assert signet.json("source", "remove", export)["chunks"] == 1


@given(st.data())
def test_no_field_of_any_shape_crashes_a_reader(tmp_path_factory, data):
    root = write_package(tmp_path_factory.mktemp("export"))
    write_export(root / "general.json", TALK, id="501")
    path = data.draw(st.sampled_from(sorted(root.rglob("*.json"))))
    path.write_text(json.dumps(mutate(json.loads(path.read_text()), data)))

    with suppress(SourceUnavailable):
        assert all(text.encode() for text in read(root).texts())


@given(st.data())
def test_no_damage_crashes_a_reader(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("export")
    (folder / "a.csv").write_text(CSV)
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("é.csv"), CSV, zipfile.ZIP_DEFLATED)
    path = folder / data.draw(st.sampled_from(["a.csv", "a.zip"]))
    path.write_bytes(damaged(path.read_bytes(), data))

    with suppress(SourceUnavailable):
        assert all(text.encode() for text in read(path).texts())
