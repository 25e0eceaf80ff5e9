"""Discord's REST API on a loopback port: its documented paging, rate limits and silent faults."""

import json
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "a-bot-token-for-the-mock"
GUILD, BOT, ROLE = "81384788765712384", "90000000000000001", "90000000000000002"
ADMINISTRATOR, VIEW, HISTORY, CONNECT, MANAGE_THREADS = (1 << n for n in (3, 10, 16, 20, 34))
TEXT, VOICE, CATEGORY, NEWS, THREAD, PRIVATE_THREAD, FORUM = 0, 2, 4, 5, 11, 12, 15
CONTENT_INTENT = 1 << 19
EPOCH = datetime(2015, 1, 1, tzinfo=UTC)


class Refused(Exception):
    def __init__(self, status, code, message):
        self.status, self.body = status, {"code": code, "message": message}


def user(name, number=None):
    return {
        "id": number or str(10**17 + int.from_bytes(name.encode()[:6])),
        "username": name.lower(),
        "global_name": name,
        **{"avatar": None, "discriminator": "0", "public_flags": 0, "flags": 0},
        "primary_guild": None,
    }


def time_of(number):
    return EPOCH + timedelta(milliseconds=int(number) >> 22)


class Discord:
    def __init__(self):
        self.now = datetime(2024, 3, 1, 10, tzinfo=UTC)
        self.channels, self.messages, self.joined = {}, {}, set()
        self.flags, self.everyone, self.role = CONTENT_INTENT, VIEW | CONNECT, HISTORY
        self.is_member, self.hides_channels = True, True
        # Requests to a window of so many seconds, for each route and channel.
        self.limit, self.window = 10_000, 1.0
        # Called with each path. It may change the server, or return (status, body, headers).
        self.before = lambda path: None
        self.log = []  # (path and query, status, body)
        self._windows, self._count, self.lock = {}, 0, threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.discord = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/v10"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def statuses(self):
        return [status for _, status, _ in self.log]

    def channel(self, name, kind=TEXT):
        number = self._id()
        self.messages[number] = []
        self.channels[number] = {
            **{"id": number, "type": kind, "guild_id": GUILD, "name": name, "flags": 0},
            **{"position": 0, "parent_id": None, "last_message_id": None, "nsfw": False},
            "permission_overwrites": [],
        }
        return number

    def thread(self, parent, name, kind=THREAD, archived=False, start=None):
        number = start or self._id()
        self.messages[number] = []
        self.channels[number] = {
            **{"id": number, "type": kind, "guild_id": GUILD, "name": name, "flags": 0},
            **{"parent_id": parent, "last_message_id": None, "owner_id": user("Ada")["id"]},
            **{"message_count": 0, "member_count": 1, "total_message_sent": 0},
        }
        self.archive(number, archived)
        if self.channels[parent]["type"] == FORUM:
            self.channels[parent]["last_message_id"] = number
        if start:
            [first] = [each for each in self.messages[parent] if each["id"] == start]
            self.say(number, "", type=21, **self.pointing_at(first))
        return number

    def archive(self, thread, archived=True):
        self.now += timedelta(seconds=1)
        self.channels[thread]["thread_metadata"] = {
            **{"archived": archived, "archive_timestamp": self.now.isoformat()},
            **{"auto_archive_duration": 1440, "locked": False},
        }

    def say(self, channel, text, author="Ada", minutes=1, **fields):
        with self.lock:
            self.now += timedelta(minutes=minutes)
            message = {
                **{"id": self._id(), "channel_id": channel, "type": 0, "content": text},
                **{"author": user(author), "timestamp": self.now.isoformat(), "flags": 0},
                **{"edited_timestamp": None, "pinned": False, "mention_everyone": False},
                **{name: [] for name in ("mentions", "mention_roles", "attachments", "embeds")},
                **{"components": [], "tts": False, **fields},
            }
            self.messages[channel].append(message)
            self.channels[channel]["last_message_id"] = message["id"]
        return message

    def pointing_at(self, message):
        reference = {"type": 0, "channel_id": message["channel_id"], "message_id": message["id"]}
        return {"message_reference": reference}

    def edit(self, message, text):
        message.update(content=text, edited_timestamp=self.now.isoformat())

    def delete(self, message):
        """The channel's `last_message_id` goes on naming it."""
        self.messages[message["channel_id"]].remove(message)

    def deny(self, channel, permissions, allow=0):
        overwrite = {"id": BOT, "type": 1, "allow": str(allow), "deny": str(permissions)}
        self.channels[channel]["permission_overwrites"] = [overwrite]

    def answer(self, target, headers):
        """Status, body and headers."""
        address = urlsplit(target)
        path = address.path.removeprefix("/api/v10")
        if reply := self.before(path):
            return reply
        if not re.fullmatch(r"DiscordBot \(\S+, \S+\).*", headers.get("User-Agent", "")):
            return 403, {"code": 40333, "message": "internal network error"}, {}
        if headers.get("Authorization") != f"Bot {TOKEN}":
            return 401, {"code": 0, "message": "401: Unauthorized"}, {}
        limits, wait = self._spend(path)
        if wait:
            body = {"message": "You are being rate limited.", "retry_after": wait, "global": False}
            return 429, body, limits | {"X-RateLimit-Scope": "user", "Retry-After": int(wait) + 1}
        try:
            return 200, self._route(path.split("/")[1:], dict(parse_qsl(address.query))), limits
        except Refused as refusal:
            return refusal.status, refusal.body, limits

    def _spend(self, path):
        bucket = re.sub(r"\W", "", re.sub(r"\d+", "", path))
        key, now = (bucket, *re.findall(r"\d+", path)[:1]), time.monotonic()
        ends, used = self._windows.get(key, (0, 0))
        ends, used = self._windows[key] = (ends, used + 1) if now < ends else (now + self.window, 1)
        left = round(ends - now + 0.0005, 3)
        return {
            "X-RateLimit-Bucket": bucket,
            "X-RateLimit-Limit": self.limit,
            "X-RateLimit-Remaining": max(self.limit - used, 0),
            "X-RateLimit-Reset": round(time.time() + left, 3),
            "X-RateLimit-Reset-After": left,
        }, left * (used > self.limit)

    def _route(self, words, query):
        match words:
            case ["applications", "@me"] | ["oauth2", "applications", "@me"]:
                return self._application()
            case ["users", "@me"]:
                return user("Reader", BOT) | {"bot": True, "mfa_enabled": False, "locale": "en-US"}
            case ["guilds", guild, *rest]:
                if guild != GUILD or not self.is_member:
                    raise Refused(404, 10004, "Unknown Guild")
                return self._about_guild(rest)
            case ["channels", number, *rest]:
                if number not in self.channels:
                    raise Refused(404, 10003, "Unknown Channel")
                if not self.is_member or not self._sees(self.channels[number]):
                    raise Refused(403, 50001, "Missing Access")
                return self._about_channel(self.channels[number], rest, query)
        raise Refused(404, 0, "404: Not Found")

    def _about_guild(self, words):
        channels = self.channels.values()
        match words:
            case []:
                return self._guild()
            case ["channels"]:
                own = [each for each in channels if "thread_metadata" not in each]
                return [each for each in own if self._sees(each) or not self.hides_channels]
            case ["threads", "active"]:
                threads = [each for each in self._threads(archived=False) if self._sees(each)]
                return {"threads": threads[::-1], "members": [], "has_more": False}
            case ["members", member] if member == BOT:
                unset = (
                    "avatar",
                    "banner",
                    "communication_disabled_until",
                    "nick",
                    "premium_since",
                )
                return {
                    **{"user": user("Reader", BOT), "roles": [ROLE], "flags": 0, "pending": False},
                    **{"joined_at": EPOCH.isoformat(), "mute": False, "deaf": False},
                    **dict.fromkeys(unset),
                }
        raise Refused(404, 0, "404: Not Found")

    def _about_channel(self, channel, words, query):
        limit = int(query.get("limit", 50))
        if not (1 if words == ["messages"] else 2) <= limit <= 100:
            raise Refused(400, 50035, "Invalid Form Body")
        match words:
            case []:
                return channel
            case ["messages"]:
                return self._page(channel, query, limit)
            case ["threads", "archived", _] | ["users", "@me", "threads", "archived", "private"]:
                return self._archived(channel, words, query.get("before"), limit)
        raise Refused(404, 0, "404: Not Found")

    def _page(self, channel, query, limit):
        if channel["type"] in (CATEGORY, FORUM):
            raise Refused(400, 50008, "Cannot send messages in a non-text channel")
        if channel["type"] == VOICE and not self._permissions(channel) & CONNECT:
            raise Refused(403, 50001, "Missing Access")
        if not self._permissions(channel) & HISTORY:
            return []
        found = self.messages[channel["id"]]
        if "after" in query:
            found = [each for each in found if int(each["id"]) > int(query["after"])][:limit]
        else:
            found = [m for m in found if int(m["id"]) < int(query.get("before", 2**64))][-limit:]
        return [self._shown(each) for each in reversed(found)]

    def _shown(self, message, is_nested=False):
        if (reference := message.get("message_reference")) and message["type"] and not is_nested:
            others = self.messages.get(reference["channel_id"], [])
            found = (self._shown(m, True) for m in others if m["id"] == reference["message_id"])
            message = message | {"referenced_message": next(found, None)}
        if self.flags & CONTENT_INTENT or any(each["id"] == BOT for each in message["mentions"]):
            return message
        return message | {"content": "", "embeds": [], "attachments": [], "components": []}

    def _archived(self, channel, words, before, limit):
        is_joined, is_private = words[0] == "users", words[-1] == "private"
        if channel["type"] not in ((TEXT,) if is_private else (TEXT, NEWS, FORUM)):
            raise Refused(400, 50024, "Cannot execute action on this channel type")
        needed = HISTORY | MANAGE_THREADS * (is_private and not is_joined)
        if self._permissions(channel) & needed != needed:
            raise Refused(403, 50001, "Missing Access")
        if before and before.isdigit() != is_joined:
            raise Refused(400, 50035, "Invalid Form Body")
        read = int if is_joined else datetime.fromisoformat

        def order(thread):
            return read(
                thread["id"] if is_joined else thread["thread_metadata"]["archive_timestamp"]
            )

        found = [
            each
            for each in self._threads(archived=True)
            if each["parent_id"] == channel["id"] and (each["type"] == PRIVATE_THREAD) == is_private
            if (not is_joined or each["id"] in self.joined)
            and (not before or order(each) < read(before))
        ]
        found.sort(key=order, reverse=True)
        return {"threads": found[:limit], "members": [], "has_more": len(found) > limit}

    def _threads(self, archived):
        channels = self.channels.values()
        return [c for c in channels if c.get("thread_metadata", {}).get("archived") is archived]

    def _permissions(self, channel):
        granted = self.everyone | self.role
        if granted & ADMINISTRATOR:
            return -1
        holder = self.channels[channel["parent_id"]] if "thread_metadata" in channel else channel
        for target in (GUILD, ROLE, BOT):
            for each in holder["permission_overwrites"]:
                if each["id"] == target:
                    granted = granted & ~int(each["deny"]) | int(each["allow"])
        return granted

    def _sees(self, channel):
        granted = self._permissions(channel)
        is_invited = channel["type"] != PRIVATE_THREAD or channel["id"] in self.joined
        return bool(granted & VIEW and (is_invited or granted & MANAGE_THREADS))

    def _id(self):
        self._count += 1
        return str((self.now - EPOCH) // timedelta(milliseconds=1) << 22 | self._count)

    def _application(self):
        return {
            **{"id": BOT, "name": "Reader", "icon": None, "description": "", "type": None},
            **{"flags": self.flags, "flags_new": str(self.flags), "verify_key": "0" * 64},
            **{"bot_public": False, "bot_require_code_grant": False, "owner": user("Ada")},
            **{"redirect_uris": [], "interactions_endpoint_url": None, "team": None},
            **{"role_connections_verification_url": None, "approximate_guild_count": 1},
            **{"approximate_user_install_count": 0, "approximate_user_authorization_count": 0},
            **{"explicit_content_filter": 0, "eligible_oauth2_scopes": ["bot"]},
        }

    def _guild(self):
        roles = [(GUILD, "@everyone", self.everyone), (ROLE, "Readers", self.role)]
        colors = {"primary_color": 0, "secondary_color": None, "tertiary_color": None}
        role = {"position": 0, "color": 0, "colors": colors, "flags": 0, "icon": None}
        role |= {"hoist": False, "managed": False, "mentionable": False, "unicode_emoji": None}
        unset = """icon description home_header splash discovery_splash banner application_id
            afk_channel_id system_channel_id widget_channel_id max_presences vanity_url_code
            rules_channel_id safety_alerts_channel_id public_updates_channel_id incidents_data"""
        zero = """system_channel_flags verification_level default_message_notifications mfa_level
            explicit_content_filter max_members max_stage_video_channel_users premium_tier
            max_video_channel_users premium_subscription_count nsfw_level"""
        return {
            **{"id": GUILD, "name": "Birders", "owner_id": user("Ada")["id"], "region": "europe"},
            "roles": [
                role | {"id": n, "name": name, "permissions": str(p)} for n, name, p in roles
            ],
            **{"features": [], "emojis": [], "stickers": [], "preferred_locale": "en-US"},
            **{"afk_timeout": 300, "widget_enabled": False, "nsfw": False},
            **{"premium_progress_bar_enabled": False},
            **dict.fromkeys(unset.split()),
            **dict.fromkeys(zero.split(), 0),
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        discord = self.server.discord
        with discord.lock:
            status, body, headers = discord.answer(self.path, self.headers)
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            discord.log.append((self.path.removeprefix("/api/v10"), status, data))
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *words):
        pass
