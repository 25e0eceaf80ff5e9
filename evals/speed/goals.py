"""The goals, each judged within one run. One that the run has no figures for is left out."""

from collections.abc import Iterator
from typing import NamedTuple

from evals.speed.plot import best_search_ms

SMALL, LARGE = 1000, 100_000
FLAT = 1.5


class Goal(NamedTuple):
    name: str
    measured: float
    limit: float

    @property
    def met(self) -> bool:
        return self.measured <= self.limit


def goals(results: list[dict]) -> Iterator[Goal]:
    ours = {each["rows"]: each for each in results if each["name"] == "signet"}
    peers = [each for each in results if each["rows"] == SMALL and each["name"] != "signet"]
    if peers:
        yield from _against_peers(ours, peers)
    if SMALL in ours:
        yield Goal("Four harnesses at 1,000, MiB", ours[SMALL]["footprint"]["rss_mib"], 450)
    if SMALL in ours and LARGE in ours:
        small, large = ours[SMALL], ours[LARGE]
        yield Goal(
            "Store at 100,000, ms", large["store"]["p50_ms"], FLAT * small["store"]["p50_ms"]
        )
        yield Goal("Restart at 100,000, s", large["restart_s"], 2 * small["restart_s"])
    for result in ours.values():
        yield from _at_any_size(result)


def _against_peers(ours: dict[int, dict], peers: list[dict]) -> Iterator[Goal]:
    search = min(map(best_search_ms, peers))
    store = min(peer["store"]["p50_ms"] for peer in peers)
    if SMALL in ours:
        yield Goal("Search at 1,000, ms", best_search_ms(ours[SMALL]), search / 2)
        yield Goal("Store at 1,000, ms", ours[SMALL]["store"]["p50_ms"], store / 5)
    if LARGE in ours:
        yield Goal("Search at 100,000, ms", best_search_ms(ours[LARGE]), search)


def _at_any_size(result: dict) -> Iterator[Goal]:
    size, busy = f"at {result['rows']:,}", result["search_during_import"]
    yield Goal(f"Idle {size}, % of a core", result["idle_percent"], 1)
    limit = 3 * busy["idle"]["p95_ms"]
    yield Goal(f"Search p95 while embedding {size}, ms", busy["embedding"]["p95_ms"], limit)
    if filters := result.get("graph_recall"):
        worst = min(each["recall_at_10"] for each in filters.values())
        yield Goal(f"Share of the exact top ten missed {size}", 1 - worst, 0.02)
