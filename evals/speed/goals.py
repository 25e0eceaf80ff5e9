"""The goals, each judged within one run. One that the run has no figures for is left out."""

from collections.abc import Iterator
from typing import NamedTuple

from evals.speed.plot import best_search_ms

SMALL, LARGE, MILLION = 1000, 100_000, 1_000_000
# By size, as multiples of the quickest peer's median at 1,000 rows.
SEARCH = {SMALL: 0.4, LARGE: 0.7, MILLION: 2}
STORE = 0.2
HARNESSES_MIB = 320
LEADER_MIB = {LARGE: 400, MILLION: 1536}
IMPORT_MIB = 450
FLAT = 1.5


class Goal(NamedTuple):
    name: str
    measured: float
    limit: float

    @property
    def met(self) -> bool:
        return self.measured <= self.limit


def goals(run: dict) -> Iterator[Goal]:
    results = run["results"]
    ours = {each["rows"]: each for each in results if "leader" in each}
    if peers := [each for each in results if each["rows"] == SMALL and "leader" not in each]:
        yield from _against_peers(ours, peers)
    yield from _memory(ours, run.get("import"))
    if SMALL in ours and LARGE in ours:
        small, large = ours[SMALL], ours[LARGE]
        yield Goal(
            "Store at 100,000, ms", large["store"]["p50_ms"], FLAT * small["store"]["p50_ms"]
        )
        yield Goal("Restart at 100,000, s", large["restart_s"], 2 * small["restart_s"])
    if LARGE in ours:
        for event, hooks in ours[LARGE]["first_hooks"].items():
            yield Goal(f"First `{event}` hooks cut short at 100,000", hooks["cut_short"], 0)
    for result in ours.values():
        yield from _at_any_size(result)


def _against_peers(ours: dict[int, dict], peers: list[dict]) -> Iterator[Goal]:
    search = min(map(best_search_ms, peers))
    store = min(peer["store"]["p50_ms"] for peer in peers)
    for rows in sorted(SEARCH.keys() & ours):
        ratio = best_search_ms(ours[rows]) / search
        yield Goal(f"Search at {rows:,}, times the quickest peer's", ratio, SEARCH[rows])
    if SMALL in ours:
        ratio = ours[SMALL]["store"]["p50_ms"] / store
        yield Goal("Store at 1,000, times the quickest peer's", ratio, STORE)


def _memory(ours: dict[int, dict], imported: dict | None) -> Iterator[Goal]:
    if SMALL in ours:
        used = ours[SMALL]["footprint"]["rss_mib"]
        yield Goal("Four harnesses and the leader at 1,000, MiB", used, HARNESSES_MIB)
    for rows in sorted(LEADER_MIB.keys() & ours):
        peak = ours[rows]["leader"]["peak_mib"]
        yield Goal(f"The leader's peak at {rows:,}, MiB", peak, LEADER_MIB[rows])
    if imported:
        peak = imported["peak_rss_mib"]
        yield Goal("The leader's peak in a 100 MB import, MiB", peak, IMPORT_MIB)


def _at_any_size(result: dict) -> Iterator[Goal]:
    size = f"at {result['rows']:,}"
    if busy := result.get("search_during_import"):
        yield Goal(f"Idle {size}, % of a core", result["idle_percent"], 1)
        limit = 3 * busy["idle"]["p95_ms"]
        yield Goal(f"Search p95 while embedding {size}, ms", busy["embedding"]["p95_ms"], limit)
    if filters := result.get("vector_recall"):
        worst = min(each["recall_at_10"] for each in filters.values())
        yield Goal(f"Share of the exact top ten missed {size}", 1 - worst, 0.02)
