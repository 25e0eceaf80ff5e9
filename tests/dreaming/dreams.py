"""Short ways to dream, and to see what came of it."""

import json
import uuid

from tests.capture.chats import import_files
from tests.support.product import eventually


def dream(client, **options):
    run = uuid.uuid4().hex

    def ended():
        reply = client.call("dream", run=run, **options)
        return reply["ending"] != "unfinished" and reply

    return eventually(ended, 200)


def believed(client, entity, **options):
    if entity not in [each["name"] for each in client.call("knowledge_tree")["entities"]]:
        return []
    claims = client.call("knowledge_list_claims", entity=entity, **options)["claims"]
    return sorted((each["claim"], each["value"]) for each in claims)


def import_turns(client, folder, *turns):
    messages = [{"role": role, "content": text} for role, text in turns]
    path = folder / f"{uuid.uuid4().hex}.jsonl"
    path.write_text(json.dumps({"session_key": path.stem, "messages": messages}) + "\n")
    import_files(client, path)


def pending(client):
    return client.call("status")["pending"]["dreaming"]


def passes(client):
    return client.call("dream_log", limit=200)["passes"]
