"""Small transcripts, and ways to see what became of them."""

from signet_mcp.features.capture.client import import_sources, sources_at
from tests.support.product import eventually
from tests.transcripts.samples import append


def neutral(key, *said, **fields):
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(said)]
    return {"session_key": key, "messages": messages} | fields


def say(path, cwd, *said, session=None):
    """Append prompts to a Claude Code transcript, whose session is named after the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    row = {"type": "user", "sessionId": session or path.stem, "cwd": str(cwd)}
    return append(path, *(row | {"uuid": text, "message": {"content": text}} for text in said))


def import_files(agent, *paths, **options):
    return import_sources(agent.leader, sources_at(paths), **options).result()


def settled(agent):
    """The status, once capture has nothing left to do."""
    return eventually(lambda: not (s := agent.call("status"))["pending"]["capture"] and s)


def turns(agent, **filters):
    filters = filters or {"all_projects": True}
    return agent.call("memory_list", kind="turn", limit=200, **filters)["memories"]


def said(agent, **filters):
    return sorted(turn["content"] for turn in turns(agent, **filters))
