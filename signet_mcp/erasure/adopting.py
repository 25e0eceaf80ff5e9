"""Taking in the tombstones of an export, a backup or another machine."""

from collections.abc import Iterable

from signet_mcp.erasure.finishing import FAILED
from signet_mcp.erasure.order import Order, order_file, read_order, write_order
from signet_mcp.memory.forgotten_wording import fingerprint_of
from signet_mcp.review.rescan import start_rescan
from signet_mcp.runtime import Runtime
from signet_store.tombstones import Tombstone


def adopt_tombstones(runtime: Runtime, foreign: Iterable[Tombstone]) -> list[Tombstone]:
    """Keep the later state of each, and return those that were news.

    Their wording is withheld at once. Erased wording leaves the disk when the next leader starts.
    """
    store = runtime.store
    with store.transaction():
        known = {each.evidence: each.changed_at for each in store.tombstones.all()}
        latest = {each.evidence: each for each in sorted(foreign, key=lambda t: t.changed_at)}
        news = [t for id_, t in latest.items() if id_ not in known or t.changed_at > known[id_]]
        if erased := [each for each in news if each.erased and not each.lifted]:
            order = read_order(runtime.workspace) or Order()
            order.ids += [each.evidence for each in erased]
            order.fingerprints += [(each.salt, fingerprint_of(each)) for each in erased]
            write_order(runtime.workspace, order)
        if news:
            store.tombstones.save(news)
            start_rescan(runtime)
    return news


def step_down_to_erase(runtime: Runtime) -> None:
    """An erasure that has arrived is carried out by the next leader, before it opens the store."""
    if order_file(runtime.workspace).exists() and FAILED not in runtime.troubles:
        runtime.activity.stopping.set()
