"""The mock's replies, against schemas generated from Discord's own OpenAPI description."""

import json
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from tests.conftest import OUTER_ENVIRONMENT, REPOSITORY
from tests.sources import discord_mock as mock
from tests.sources.discord_places import reader_of

PACKAGES = REPOSITORY / ".cache" / "discord-schema"
SCHEMAS = {
    "/applications/@me": "PrivateApplicationResponse",
    "/users/@me": "UserPIIResponse",
    "/guilds/N": "GuildWithCountsResponse",
    "/guilds/N/members/N": "GuildMemberResponse",
    "/guilds/N/channels": "GuildChannelResponse",
    "/guilds/N/threads/active": "ThreadsResponse",
    "/channels/N": "GuildChannelResponse",
    "/channels/N/messages": "MessageResponse",
    "/channels/N/threads/archived/public": "ThreadsResponse",
    "/channels/N/threads/archived/private": "ThreadsResponse",
    "/channels/N/users/@me/threads/archived/private": "ThreadsResponse",
}
VALIDATE = """
import { readFileSync } from "node:fs";
import * as schemas from "discord-api-spec/zod";
const faults = JSON.parse(readFileSync(0, "utf8")).flatMap(([name, value]) =>
  (schemas[name + "Schema"].safeParse(value).error?.issues ?? []).map(
    (issue) => `${name}.${issue.path.join(".")}: ${issue.code}`));
console.log(JSON.stringify([...new Set(faults)]));
"""


def faults_in(replies):
    node = shutil.which("node", path=OUTER_ENVIRONMENT["PATH"])
    if not (node and PACKAGES.exists()):
        pytest.skip("needs Node.js and the discord-api-spec package, which .ci/run installs")
    # Discord writes UTC as an offset, and the generated schemas take only a Z.
    text = json.dumps(replies).replace('+00:00"', 'Z"').encode()
    command = [node, "--input-type=module", "--eval", VALIDATE]
    return json.loads(subprocess.check_output(command, input=text, cwd=PACKAGES))


def test_every_kind_of_reply_fits_its_schema():
    with closing(mock.Discord()) as discord:
        general, dropped = discord.channel("general"), discord.channel("dropped")
        first = discord.say(general, "Hello", mentions=[mock.user("Bob")])
        discord.edit(discord.say(general, "Hi", type=19, **discord.pointing_at(first)), "Hey")
        discord.delete(discord.say(discord.channel("voice", mock.VOICE), "Gone"))
        discord.thread(general, "Active", start=first["id"])
        discord.say(discord.thread(discord.channel("help", mock.FORUM), "Post", archived=True), "Q")
        discord.joined.add(discord.thread(general, "Private", mock.PRIVATE_THREAD, archived=True))
        discord.deny(general, mock.CONNECT)
        reader = reader_of(discord).walk()
        del discord.channels[dropped]
        discord.role |= mock.MANAGE_THREADS
        reader.walk(full=True)

    replies, routes = [], set()
    for path, status, text in discord.log:
        routes.add(route := re.sub(r"\d+", "N", path.partition("?")[0]))
        name, body = SCHEMAS[route] if status == 200 else "ErrorResponse", json.loads(text)
        replies += [(name, each) for each in (body if isinstance(body, list) else [body])]

    assert routes == SCHEMAS.keys() and 404 in discord.statuses()
    wrong = ("MessageResponse", first | {"content": None})
    assert faults_in([*replies, wrong]) == ["MessageResponse.content: invalid_type"]
    assert faults_in(replies) == []
