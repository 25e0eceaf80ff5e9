"""Plays `bw` or `op`, by the name that it is run under, from the JSON file beside it."""

import json
import os
import sys
import time
from pathlib import Path

program = Path(sys.argv[0])
state = json.loads(program.with_name("state.json").read_text())
words = sys.argv[1:]
with program.with_name("calls").open("a") as calls:
    calls.write(json.dumps({"words": words, "environment": dict(os.environ)}) + "\n")


def fail(message):
    stamp = "[ERROR] 2026/01/05 09:00:00 " if program.name == "op" else "\x1b[91m"
    sys.stderr.write(stamp + message + "\n")
    sys.exit(0 if os.environ.get("BW_CLEANEXIT") else 1)


def bitwarden():
    if os.environ.get("BW_SESSION") != state["session"]:
        if "--nointeraction" not in words:
            time.sleep(300)
        fail("Vault is locked.")
    wanted = words[3 if words[0] == "list" else 2]
    found = [
        item
        for item in state["items"]
        if wanted == item["id"] or wanted.lower() in item["name"].lower()
    ]
    if words[0] == "list":
        return json.dumps(found)
    if len(found) > 1:
        fail("More than one result was found. Try getting a specific object by `id` instead.")
    return json.dumps(found[0]) if found else fail("Not found.")


def one_password():
    reference = words[-1]
    if not os.environ.get("OP_SERVICE_ACCOUNT_TOKEN"):
        fail("You are not currently signed in. Please run `op signin --help` for instructions")
    if reference not in state["references"]:
        vault, item = reference.split("/")[2:4]
        cause = f'"{item}" isn\'t an item in the "{vault}" vault.'
        fail(f"could not read secret '{reference}': {cause}")
    return state["references"][reference] + ("" if "--no-newline" in words else "\n")


if state.get("error"):
    fail(state["error"])
if state.get("hang"):
    program.with_name("pid").write_text(str(os.getpid()))
    time.sleep(300)
while state.get("flood"):
    sys.stdout.write("x" * 65536)
sys.stdout.write(bitwarden() if program.name == "bw" else one_password())
