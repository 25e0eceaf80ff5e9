"""A run's figures as the Markdown tables of docs/speed.md."""

from collections.abc import Callable, Iterator

from evals.speed.goals import goals

Cell = Callable[[dict], str]


def _pair(figures: dict) -> str:
    return f"{figures['p50_ms']:.1f} / {figures['p95_ms']:.1f}"


def _quickest(result: dict) -> dict:
    return min(result["search"].values(), key=lambda mode: mode["p50_ms"])


def _busy_p95(phase: str) -> Cell:
    return lambda result: f"{result['search_during_import'][phase]['p95_ms']:.0f}"


def _first_hook(event: str) -> Cell:
    return lambda result: f"{result['first_hooks'][event]['median_s']:.2f}"


EVERY_SERVER: dict[str, Cell] = {
    "Search p50 / p95, ms": lambda result: _pair(_quickest(result)),
    "Search CPU, ms": lambda result: f"{_quickest(result)['cpu_ms']:.0f}",
    "Store p50 / p95, ms": lambda result: _pair(result["store"]),
    "Store CPU, ms": lambda result: f"{result['store']['cpu_ms']:.0f}",
    "Launch to tools, s": lambda result: f"{result['start']['tools_s']:.2f}",
    "Launch to a hit, s": lambda result: f"{result['start']['first_hit_s']:.1f}",
    "Four harnesses, RSS (PSS) MiB": lambda result: "{rss_mib:,.0f} ({pss_mib:,.0f})".format(
        **result["footprint"]
    ),
}
LEADER: dict[str, Cell] = {
    "Leader, MiB": lambda result: f"{result['leader']['rss_mib']:,.0f}",
    "Its peak, MiB": lambda result: f"{result['leader']['peak_mib']:,.0f}",
    "Restart to a hit, s": lambda result: f"{result['restart_s']:.2f}",
}
IDLE_AND_BUSY: dict[str, Cell] = {
    "First session start, s": _first_hook("session-start"),
    "First prompt hook, s": _first_hook("user-prompt-submit"),
    "Idle, % of a core": lambda result: f"{result['idle_percent']:.2f}",
    "Paced search p95, ms: idle": _busy_p95("idle"),
    "while an import is read": _busy_p95("reading"),
    "while it is embedded": _busy_p95("embedding"),
}


def tables(run: dict) -> str:
    results = run["results"]
    ours = [result for result in results if "restart_s" in result]
    judged = [
        [
            goal.name,
            _figure(goal.measured),
            _figure(goal.limit),
            "met" if goal.met else "**missed**",
        ]
        for goal in goals(run)
    ]
    parts = [
        _by_store(EVERY_SERVER, results),
        _by_store(LEADER, ours),
        _by_store(IDLE_AND_BUSY, [each for each in ours if "idle_percent" in each]),
        _table(["Vectors", "Filter", "Recall@10", "p50, ms"], list(_recall_rows(ours))),
        _table(["Goal", "Measured", "At most", ""], judged),
    ]
    return "\n\n".join(filter(None, parts))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _by_store(columns: dict[str, Cell], results: list[dict]) -> str:
    rows = [
        [each["name"], f"{each['rows']:,}", *(cell(each) for cell in columns.values())]
        for each in results
    ]
    return _table(["Server", "Rows", *columns], rows)


def _recall_rows(results: list[dict]) -> Iterator[list[str]]:
    for result in results:
        for name, each in result.get("vector_recall", {}).items():
            yield [
                f"{result['rows']:,}",
                name,
                f"{each['recall_at_10']:.3f}",
                f"{each['p50_ms']:.1f}",
            ]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
