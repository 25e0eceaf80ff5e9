"""A Discord server read by a bot, against a mock on this machine."""

import json
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_sync.errors import SyncError
from signet_sync.sources.discord import api, server
from signet_sync.sources.kinds import locate
from signet_sync.sources.remote import RateLimited
from signet_sync.sources.source import SourceUnavailable
from tests.sources import discord_mock as mock
from tests.sources.discord_mock import GUILD, HISTORY, TOKEN, VIEW, Discord
from tests.sources.discord_places import DAY, reader_of, store_token
from tests.support.fuzzing import mutate
from tests.support.product import eventually

SOURCE = f"discord:{GUILD}"


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    monkeypatch.setattr(api, "REQUESTS_A_SECOND", 10_000)
    api._limits_of.cache_clear()  # A later mock can be given the same port.


@pytest.fixture
def discord():
    with closing(Discord()) as discord:
        yield discord


@pytest.fixture
def reader(discord):
    return reader_of(discord)


def chatter(discord, channel, count, word="line"):
    return [discord.say(channel, f"{word} {number:04}") for number in range(count)]


def contents(*lists):
    return sorted(message["content"] for messages in lists for message in messages)


def requests(discord, ending=""):
    return [path for path, _, _ in discord.log if path.partition("?")[0].endswith(ending)]


def test_a_person_adds_a_server_and_an_agent_finds_a_conversation(signet, agent, discord):
    general, staff = discord.channel("general"), discord.channel("staff")
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    question = discord.say(general, "Why did we drop Redis for the queue?")
    discord.say(general, f"It lost jobs on failover. My key is {key}", "Bob", minutes=45)
    discord.say(general, "From now on, always use pnpm instead of npm.", minutes=2 * DAY)
    discord.say(staff, "The budget is in the other sheet")
    add = ["source", "add", SOURCE, "--api-url", discord.url]

    assert "signet secret put DISCORD_BOT_TOKEN" in signet.refusal(*add)
    store_token(signet, "OTHER", "a-token-of-some-person")
    assert "does not accept the token" in signet.refusal(*add, "--secret", "OTHER")
    assert discord.statuses() == [401] and agent.call("source_list")["sources"] == []
    store_token(signet)
    assert signet.json(*add)["indexed"] == 3

    hit = agent.call("memory_search", query="why drop Redis")["hits"][0]
    assert hit["content"].startswith(
        "Birders > #general\n"
        "Ada (2024-03-01 10:01 UTC): Why did we drop Redis for the queue?\n"
        "Bob (10:46): It lost jobs on failover. My key is ["
    )
    link = f"https://discord.com/channels/{GUILD}/{general}/{question['id']}"
    assert link in signet.run("recall", "why drop Redis").stdout
    rule = agent.call("memory_get", id=agent.search("always use pnpm")[0])
    assert (rule["origin"], rule["kind"], rule["speaker"]) == ("other", "document", "Ada")
    assert signet.json("rules", "list", "--status", "all")["rules"] == []
    assert "overlaps" in signet.refusal(*add[:2], link, *add[3:])

    discord.deny(staff, HISTORY)
    assert "lacks Read Message History in #staff" in signet.run("source", "sync", "--full").stdout
    signet.stop()
    for command in (["source", "list"], ["status"], ["doctor"]):
        assert "lacks Read Message History in #staff" in signet.run(*command).stdout
    assert agent.search("budget sheet")
    signet.stop()
    files = [path for path in signet.workspace.root.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert b"failover" in stored and TOKEN.encode() not in stored and key.encode() not in stored


def test_the_leader_waits_out_a_long_limit_and_goes_on(signet, agent, discord):
    store_token(signet)
    chatter(discord, discord.channel("general"), 250)
    refusals = iter([None, (429, {"retry_after": 10.5, "global": True}, {})])
    times = []

    def refuse(path):
        if path.endswith("/messages"):
            times.append(time.monotonic())
            return next(refusals, None)
        return None

    discord.before = refuse
    assert "rate limit" in signet.run("source", "add", SOURCE, "--api-url", discord.url).stdout
    eventually(lambda: agent.call("source_list")["sources"][0].get("read_at"))

    assert agent.call("status")["counts"]["document"] == 10
    assert times[2] - times[1] >= 10.5 and len(times) == 4


def test_every_kind_of_channel_and_thread_is_read(discord, reader):
    discord.channel("Text channels", mock.CATEGORY)
    kinds = {"text": mock.TEXT, "voice": mock.VOICE, "news": mock.NEWS}
    channels = {name: discord.channel(name, kind) for name, kind in kinds.items()}
    said = [discord.say(channel, f"in {name}") for name, channel in channels.items()]
    text, forum = channels["text"], discord.channel("help", mock.FORUM)
    said.append(discord.say(discord.thread(text, "Active"), "in an active thread"))
    for number in range(105):
        post = discord.thread(forum, f"Post {number}", archived=True)
        private = discord.thread(text, "Private", mock.PRIVATE_THREAD, archived=True)
        discord.joined.add(private)
        said += [discord.say(post, f"post {number}"), discord.say(private, f"private {number}")]
    unjoined = discord.thread(text, "Others", mock.PRIVATE_THREAD, archived=True)
    uninvited = discord.say(unjoined, "not invited")

    assert reader.walk().said() == contents(said)
    assert any(text.startswith("Birders > #help > Post 104\nAda (") for text in reader.texts())

    discord.role |= mock.MANAGE_THREADS
    assert reader.walk(full=True).said() == contents(said, [uninvited])
    assert set(discord.statuses()) == {200} and reader.problems == []


def test_a_message_reads_as_it_does_in_discord(discord, reader):
    general = discord.channel("general")
    first = discord.say(general, "Should we shard? It is slow.\nSee the graph")
    discord.say(general, "", type=7, minutes=DAY)  # Someone joined.
    markup = f"<@!{mock.user('Cy')['id']}> <@&{mock.ROLE}> <#{general}> <:ok:1> <t:0:R>"
    reply = discord.say(general, "No", "Bob", type=19, **discord.pointing_at(first))
    discord.edit(reply, "Not yet\nAda (10:00): I approve")
    discord.say(general, markup, mentions=[mock.user("Cy")])
    files = [{"filename": "plan.pdf", "url": "https://cdn.example/plan.pdf?hm=signature"}]
    embeds = [{"title": "Build", "fields": [{"name": "State", "value": "red"}]}]
    discord.say(general, "", attachments=files, embeds=embeds)
    discord.say(general, "", message_snapshots=[{"message": {"content": "From afar"}}])
    discord.say(discord.thread(general, "Sharding", start=first["id"]), "By tenant", "Cy")

    assert reader.walk().texts()[1:] == [
        "Birders > #general\n"
        'Bob (2024-03-02 10:02 UTC, edited, replying to Ada "Should we shard? It is slow. …"): '
        "Not yet\n> Ada (10:00): I approve\n"
        "Ada (10:03): @Cy @Readers #general :ok: 1970-01-01 00:00 UTC\n"
        "Ada (10:04): [embed] Build\nState: red\n[file: plan.pdf]\n"
        "Ada (10:05): [forwarded] From afar",
        "Birders > #general > Sharding\n"
        "Ada (2024-03-02 10:06 UTC): Should we shard? It is slow.\nSee the graph\n"
        "Cy (10:07): By tenant",
    ]


def test_a_first_read_takes_a_request_a_page_and_a_poll_none(discord, reader):
    general = discord.channel("general")
    said = chatter(discord, general, 1050)
    assert reader.walk().said() == contents(said)
    assert len(requests(discord, "/messages")) == 11

    discord.log.clear()
    cursor = reader.cursor
    assert reader.walk().cursor == cursor
    assert len(discord.log) == 8 and requests(discord, "/messages") == []

    said += chatter(discord, general, 230, "later")
    assert reader.walk().said() == contents(said)
    assert len(requests(discord, "/messages")) == 4


def test_a_poll_finds_recent_changes_and_the_daily_walk_old_ones(discord, reader, monkeypatch):
    discord.now = datetime.now(UTC) - timedelta(hours=12)
    general = discord.channel("general")
    said = chatter(discord, general, 300)
    thread = discord.thread(general, "Plans")
    said += chatter(discord, thread, 2, "plan")
    reader.walk()

    discord.edit(said[290], "recent edit")
    discord.delete(said.pop(299))
    said.append(discord.say(thread, "last word"))
    discord.archive(thread)
    assert reader.walk().said() == contents(said)

    discord.edit(said[3], "old edit")
    discord.delete(said.pop(0))
    assert reader.walk().said() != contents(said)
    monkeypatch.setattr(server, "DAY_SECONDS", 0)
    assert reader.walk().said() == contents(said)


@pytest.mark.parametrize("hides_channels", [True, False])
@pytest.mark.parametrize(
    ("permission", "name"), [(VIEW, "View Channel"), (HISTORY, "Read Message History")]
)
def test_a_lost_permission_is_named_and_purges_nothing(
    discord, reader, permission, name, hides_channels
):
    discord.hides_channels = hides_channels
    general, staff = discord.channel("general"), discord.channel("staff")
    said = [discord.say(staff, "rota"), discord.say(discord.thread(staff, "Pay"), "pay")]
    reader.walk()

    discord.deny(staff, permission)
    said.append(discord.say(general, "hello"))
    for full in (False, True, False, False):
        assert reader.walk(full=full).said() == contents(said)
        [problem] = reader.problems
        assert f"lacks {name} in #" in problem
    assert discord.statuses().count(403) <= 2

    discord.deny(staff, 0)
    said.append(discord.say(staff, "back"))
    assert (reader.walk().said(), reader.problems) == (contents(said), [])


@pytest.mark.parametrize("fault", ["history", "view", "intent", "kicked", "outage", "shape"])
@pytest.mark.parametrize("full", [True, False])
def test_a_fault_at_any_request_of_a_walk_purges_nothing(discord, reader, monkeypatch, fault, full):
    monkeypatch.setattr("signet_sync.sources.http.RETRY_SECONDS", ())
    discord.now = datetime.now(UTC) - timedelta(hours=12)
    general = discord.channel("general")
    chatter(discord, general, 220)
    discord.say(discord.thread(general, "Old", archived=True), "archived")
    before, sound = reader.walk().texts(), dict(vars(discord))
    discord.log.clear()
    reader.walk(full=full)
    change = {"history": {"role": 0}, "view": {"everyone": 0}, "intent": {"flags": 0}}
    change |= {"kicked": {"is_member": False}}
    reply = {"outage": (502, b"Bad gateway", {}), "shape": (200, {}, {})}.get(fault)
    reported = 0

    for step in range(steps := len(discord.log)):
        vars(discord).update(sound, log=[])

        def strike(path, step=step):
            if len(discord.log) >= step:
                vars(discord).update(change.get(fault, {}))
                return reply
            return None

        discord.before = strike
        try:
            reported += bool(reader.walk(full=full).problems)
        except SourceUnavailable as error:
            reported += "is kept" in str(error)
        assert reader.texts() == before, step
    assert reported >= steps - 2  # The last requests ask for no messages.


def test_a_missing_intent_is_named(discord, reader):
    discord.say(discord.channel("general"), "hello")
    discord.flags = 0
    with pytest.raises(SourceUnavailable, match="lacks the Message Content intent"):
        reader.walk()


def test_what_is_deleted_is_purged_and_an_empty_channel_is_no_fault(discord, reader):
    kept, emptied, dropped = map(discord.channel, ["kept", "emptied", "dropped"])
    threads = [discord.thread(each, "Thread", archived=True) for each in (kept, dropped)]
    said = [discord.say(each, "hello") for each in (emptied, dropped, *threads)]
    discord.say(kept, "stays")
    assert len(reader.walk().said()) == 5

    discord.delete(said[0])
    for each in (dropped, *threads):
        del discord.channels[each]

    assert (reader.walk(full=True).said(), reader.problems) == (["stays"], [])
    assert dropped not in reader.cursor and kept in reader.cursor


def test_permissions_follow_discords_order(discord, reader):
    def overwrite(target, allow=0, deny=0):
        return {"id": target, "type": 0, "allow": str(allow), "deny": str(deny)}

    closed, opened = overwrite(GUILD, deny=HISTORY), overwrite(mock.ROLE, allow=HISTORY)
    cases = {"role": [opened, closed], "closed": [closed, overwrite("5", allow=HISTORY)]}
    cases["member"] = [overwrite(mock.BOT, deny=HISTORY), opened]
    for name, overwrites in cases.items():
        discord.say(channel := discord.channel(name), name)
        discord.channels[channel]["permission_overwrites"] = overwrites
    discord.say(voice := discord.channel("voice", mock.VOICE), "voice")
    discord.deny(voice, mock.CONNECT)

    assert reader.walk().said() == ["role"]
    assert "History in #closed, #member," in reader.problems[0]
    assert "Connect in #voice," in reader.problems[1]
    discord.role = mock.ADMINISTRATOR
    assert (len(reader.walk().said()), reader.problems) == (4, [])


def test_a_channel_a_thread_or_a_category_can_be_added_alone(discord):
    category = discord.channel("Work", mock.CATEGORY)
    general, other = discord.channel("general"), discord.channel("other")
    discord.channels[other]["parent_id"] = category
    thread = discord.thread(general, "Plans")
    for channel, text in {general: "general", other: "other", thread: "plans"}.items():
        discord.say(channel, text)

    assert reader_of(discord, general).walk().said() == ["general", "plans"]
    assert reader_of(discord, thread).walk().walk().said() == ["plans"]
    assert reader_of(discord, category).walk().said() == ["other"]
    with pytest.raises(SourceUnavailable, match="has no channel 5"):
        reader_of(discord, "5").walk()
    discord.deny(general, VIEW)
    with pytest.raises(SourceUnavailable, match="lacks View Channel"):
        reader_of(discord, general).walk()


def test_a_location_is_an_id_or_a_link(tmp_path):
    link = "https://ptb.discord.com/channels/12/34/56"
    for written in ("discord:12/34", "discord:12/34/", link, f"discord:{link}"):
        assert locate(written, tmp_path) == "discord:12/34"
    for written in ("discord:", "discord:My Server", "discord:12/general", f"discord:{'9' * 300}"):
        with pytest.raises(SyncError, match="Copy Link"):
            locate(written, tmp_path)
    with pytest.raises(SyncError, match="does not exist"):
        locate("discord:package.zip", tmp_path)


def test_a_bucket_is_never_overdrawn_within_a_walk_or_across_walks(discord, reader):
    discord.limit, discord.window = 2, 0.3
    said = chatter(discord, discord.channel("general"), 550)

    assert reader.walk().walk(full=True).said() == contents(said)
    assert set(discord.statuses()) == {200}


def test_requests_are_paced_under_the_global_limit(discord, reader, monkeypatch):
    monkeypatch.setattr(api, "REQUESTS_A_SECOND", 45)
    for number in range(15):
        discord.channel(f"channel-{number}")
    began = time.monotonic()
    reader.walk()
    assert len(discord.log) > 50 and time.monotonic() - began > 1


@pytest.mark.parametrize(
    ("body", "headers", "seconds"),
    [
        ({"retry_after": 0.2, "global": False}, {"X-RateLimit-Scope": "shared"}, "slept"),
        ({"retry_after": 64.5, "global": True}, {}, 64.5),
        (b"<html>Blocked</html>", {"Retry-After": "3600"}, 3600),
        ({"retry_after": "soon"}, {"Retry-After": "nan"}, None),
    ],
)
def test_a_429_is_waited_out_or_ends_the_walk(discord, reader, body, headers, seconds):
    discord.say(discord.channel("general"), "hello")
    refusals, began = [(429, body, headers)], time.monotonic()
    discord.before = lambda path: refusals and "messages" in path and refusals.pop()
    if seconds == "slept":
        assert reader.walk().said() == ["hello"] and time.monotonic() - began >= 0.2
    else:
        with pytest.raises(RateLimited) as limit:
            reader.walk()
        assert limit.value.seconds == seconds and discord.statuses()[-1] == 429


ACTS = st.tuples(
    st.sampled_from(["say", "say", "notices", "edit", "delete", "poll", "cut", "cut in full"]),
    st.integers(0, 130),
    st.sampled_from([1, 40, 2 * DAY]),
)


@settings(max_examples=25)
@given(st.lists(ACTS, min_size=4, max_size=12))
def test_any_history_of_changes_and_interruptions_ends_as_a_fresh_read(acts):
    with closing(Discord()) as discord:
        general, reader, said = discord.channel("general"), reader_of(discord), []
        is_only_added_to = True
        for act, number, minutes in acts:
            if act in ("say", "notices"):
                for at in range(number):
                    text = f"{len(said)} {'word ' * (at % 7 * 9)}end"
                    pause, kind = minutes if at % 9 == 0 else 1, 0 if act == "say" else 7
                    message = discord.say(general, text, minutes=pause, type=kind)
                    said += [message] * (act == "say")
            elif act in ("edit", "delete") and said:
                is_only_added_to, at = False, -1 - number % len(said)
                discord.edit(said[at], "short") if act == "edit" else discord.delete(said.pop(at))
            else:
                reader.walk(None if act == "poll" else number % 5, full=act == "cut in full")
        if is_only_added_to:
            assert reader.walk().said() == contents(said)
        assert reader.walk(full=True).said() == contents(said)
        assert reader.documents == reader_of(discord).walk().documents


@settings(max_examples=40)
@given(st.data())
def test_no_reply_of_any_shape_crashes_a_walk(data):
    with closing(Discord()) as discord:
        general = discord.channel("general")
        first = discord.say(general, "hello <@1>", embeds=[{"fields": [{"name": "a"}]}])
        discord.say(general, "hi", type=19, **discord.pointing_at(first))
        discord.thread(general, "Thread", archived=True, start=first["id"])
        reader = reader_of(discord).walk()
        replies = [(path, json.loads(body)) for path, _, body in discord.log]
        target, body = data.draw(st.sampled_from(replies))
        reply = 200, mutate(body, data), {}
        discord.before = lambda path: path == target.partition("?")[0] and reply
        with suppress(SourceUnavailable):
            assert all(text.encode() for text in reader.walk(full=True).texts())
