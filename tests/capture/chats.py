"""Small transcripts, and ways to see what became of them."""

from contextlib import closing, contextmanager

from signet_mcp.features.capture.actions import actions_of
from signet_mcp.features.capture.client import import_sources, sources_at
from signet_store.store import Store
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


@contextmanager
def opened_store(signet):
    """The store itself, once its leader has stopped."""
    signet.stop()
    with closing(Store(signet.workspace.database, signet.workspace.backups)) as store:
        yield store


def stored_actions(signet):
    """Each call's action, by the text of its row."""
    with opened_store(signet) as store:
        rows = store.evidence.fetch(range(len(store.catalog.rows)))
        actions = actions_of(store, rows)
        return {row.content: actions[row.id] for row in rows if row.id in actions}
