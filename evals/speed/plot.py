"""Median latency against size, on logarithmic axes, as an SVG file."""

import math
from collections import defaultdict
from collections.abc import Iterator

WIDTH, HEIGHT = 440, 330
LEFT, RIGHT, TOP, BOTTOM = 70, 400, 40, 250
ROW_POWERS, MS_POWERS = range(3, 7), range(4)
COLOURS = ("#0b6bcb", "#c2410c", "#7c3aed", "#15803d", "#64748b")


def best_search_ms(result: dict) -> float:
    return min(mode["p50_ms"] for mode in result["search"].values())


def plot(results: list[dict]) -> str:
    by_name = defaultdict(list)
    for result in sorted(results, key=lambda result: result["rows"]):
        by_name[result["name"]].append(result)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="12" fill="#1f2937">',
        f'<rect width="{2 * WIDTH}" height="{HEIGHT}" fill="white"/>',
        *_panel("Search, median", by_name, best_search_ms),
        f'<g transform="translate({WIDTH})">',
        *_panel("Store, median", by_name, lambda result: result["store"]["p50_ms"]),
        "</g>",
        *_legend(by_name),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _panel(title: str, by_name: dict, milliseconds) -> Iterator[str]:
    yield f'<text x="{LEFT}" y="24" font-size="14" font-weight="bold">{title}</text>'
    yield from _axes()
    for colour, results in zip(COLOURS, by_name.values(), strict=False):
        points = [(_x(each["rows"]), _y(milliseconds(each))) for each in results]
        path = " ".join(f"{x},{y}" for x, y in points)
        yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield from (f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>' for x, y in points)


def _axes() -> Iterator[str]:
    for value in (10**power for power in MS_POWERS):
        yield f'<path d="M{LEFT} {_y(value)}H{RIGHT}" stroke="#e5e7eb"/>'
        yield f'<text x="{LEFT - 10}" y="{_y(value) + 4}" text-anchor="end">{value:,} ms</text>'
    for rows in (10**power for power in ROW_POWERS):
        yield f'<path d="M{_x(rows)} {TOP}V{BOTTOM}" stroke="#e5e7eb"/>'
        yield f'<text x="{_x(rows)}" y="{BOTTOM + 20}" text-anchor="middle">{rows:,}</text>'
    yield f'<text x="{(LEFT + RIGHT) // 2}" y="{BOTTOM + 38}" text-anchor="middle">rows</text>'


def _legend(by_name: dict) -> Iterator[str]:
    for position, (colour, name) in enumerate(zip(COLOURS, by_name, strict=False)):
        x = LEFT + 160 * position
        yield f'<circle cx="{x}" cy="{HEIGHT - 18}" r="4" fill="{colour}"/>'
        yield f'<text x="{x + 10}" y="{HEIGHT - 14}">{name}</text>'


def _x(rows: int) -> int:
    return round(LEFT + (RIGHT - LEFT) * (math.log10(rows) - ROW_POWERS[0]) / (len(ROW_POWERS) - 1))


def _y(milliseconds: float) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * math.log10(milliseconds) / MS_POWERS[-1])
