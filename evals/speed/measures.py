"""What is measured of every contender."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from evals.speed.contender import Contender
from evals.speed.corpus import Corpus
from evals.speed.stdio import Client, Reply

ROUNDS = 5
CALLS_PER_ROUND = 20
STARTS = 3
HARNESSES = 4

Operation = Callable[[Contender, Client, int], Reply | None]


def percentiles(replies: Sequence[Reply]) -> dict[str, float]:
    p50, p95 = np.percentile([1000 * reply.seconds for reply in replies], [50, 95])
    return {"n": len(replies), "p50_ms": float(p50), "p95_ms": float(p95)}


def latencies(contenders: list[Contender], corpus: Corpus) -> dict[Contender, dict]:
    """Contenders take turns in short rounds, so that all meet the same load on the machine."""
    clients = {contender: contender.connect() for contender in contenders}
    results: dict[Contender, dict] = {}
    for contender, client in clients.items():
        contender.warm_up(client, corpus)
        results[contender] = {"search": {}}
    for mode in dict.fromkeys(mode for each in contenders for mode in each.modes):
        able = {each: client for each, client in clients.items() if mode in each.modes}
        for contender, figures in _in_rounds(able, _searching(corpus, mode)).items():
            results[contender]["search"][mode] = figures
    stores = _in_rounds(clients, lambda each, client, n: each.store(client, corpus.spare[n]))
    for contender, figures in stores.items():
        results[contender]["store"] = figures
        results[contender] |= contender.holdings()
        contender.stop()
    return results


def start_up(contender: Contender, corpus: Corpus) -> dict[str, float]:
    """From nothing running, with the files in the page cache. The query is a stored text."""
    listed, answered = [], []
    for _ in range(STARTS):
        start = time.perf_counter()
        client = contender.connect()
        wait_for_a_hit(contender, client, corpus)
        answered.append(time.perf_counter() - start)
        listed.append(client.seconds_to_list_tools)
        contender.stop()
    return {"tools_s": statistics.median(listed), "first_hit_s": statistics.median(answered)}


def wait_for_a_hit(contender: Contender, client: Client, corpus: Corpus) -> None:
    deadline = time.monotonic() + 120
    while not contender.count_hits(contender.search(client, corpus.texts[0])):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{contender} never found a text that it holds.")


def footprint(contender: Contender, corpus: Corpus) -> dict[str, float]:
    """All the processes that four harnesses need, once each has searched."""
    with ThreadPoolExecutor(HARNESSES) as pool:
        clients = list(pool.map(lambda _: contender.connect(), range(HARNESSES)))
    contender.warm_up(clients[0], corpus)
    for client in clients:
        for question in corpus.questions[:5]:
            contender.search(client, question)
    memory = contender.sandbox.memory()
    contender.stop()
    return memory


def _searching(corpus: Corpus, mode: str) -> Operation:
    return lambda each, client, number: each.search(client, corpus.questions[number], mode)


def _in_rounds(clients: dict[Contender, Client], operation: Operation) -> dict[Contender, dict]:
    """CPU time includes the background work that the calls cause."""
    replies, cpu = defaultdict(list), defaultdict(float)
    for first in range(0, ROUNDS * CALLS_PER_ROUND, CALLS_PER_ROUND):
        for contender, client in clients.items():
            before = contender.sandbox.cpu_seconds()
            for number in range(first, first + CALLS_PER_ROUND):
                replies[contender].append(operation(contender, client, number))
            contender.sandbox.settle(0.3)
            cpu[contender] += contender.sandbox.cpu_seconds() - before
    return {each: _figures(each, replies[each], cpu[each]) for each in clients}


def _figures(contender: Contender, replies: list[Reply | None], cpu_seconds: float) -> dict:
    answered = [reply for reply in replies if reply]
    return percentiles(answered) | {
        "declined": len(replies) - len(answered),
        "cpu_ms": 1000 * cpu_seconds / len(replies),
    }
