"""What is measured of Signet alone: how it holds up when idle, busy, restarted and large."""

import itertools
import json
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from evals.speed.corpus import Corpus
from evals.speed.measures import CALLS_PER_ROUND, ROUNDS, STARTS, percentiles, wait_for_a_hit
from evals.speed.signet import Signet
from evals.speed.stdio import Client, Reply, ServerFailed
from evals.startup import run_hook
from signet_mcp.embedding.load import load_embedder
from signet_mcp.features.recall.arms import SEEDS
from signet_mcp.features.recall.indexes import PENDING
from signet_store.database import Database
from signet_store.embeddings import Embeddings
from signet_store.meta import Meta
from signet_store.vector_index import VECTORS_FILE, VectorIndex

IDLE_SECONDS = 15
IMPORTED_TURNS = 3000
PAUSE_SECONDS = 0.05  # Searching without a break would keep background work from running at all.
RECALL_QUERIES = 100
READ_SLICE = 16_384
RECORD_ID = re.compile(rb"\b[a-z]_[a-z0-9]{14}\b")


def idle_percent_of_a_core(signet: Signet, corpus: Corpus) -> float:
    """The leader and one connected server."""
    signet.warm_up(signet.connect(), corpus)
    before = signet.sandbox.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    used = signet.sandbox.cpu_seconds() - before
    signet.stop()
    return 100 * used / IDLE_SECONDS


def restart_seconds(signet: Signet, corpus: Corpus) -> float:
    """From no leader to a hit. The server stays up, so its own start hides no difference."""
    client, seconds = signet.connect(), []
    for _ in range(STARTS):
        signet.warm_up(client, corpus)
        signet.run("stop")
        start = time.perf_counter()
        wait_for_a_hit(signet, client, corpus)
        seconds.append(time.perf_counter() - start)
    signet.stop()
    return statistics.median(seconds)


def search_during_import(signet: Signet, corpus: Corpus) -> dict[str, dict]:
    """The same paced searches when idle, while turns are read in, and while they are embedded."""
    client = signet.connect()
    signet.warm_up(client, corpus)
    searches = (_paced(signet, client, each) for each in itertools.cycle(corpus.questions))
    idle = list(itertools.islice(searches, ROUNDS * CALLS_PER_ROUND))
    importing = signet.start_import("more", iter(corpus.spare[-IMPORTED_TURNS:]))
    with ThreadPoolExecutor(1) as pool:
        imported = pool.submit(signet.finish, importing)
        reading = list(itertools.takewhile(lambda _: not imported.done(), searches))
        imported.result()
    embedding = list(
        itertools.takewhile(lambda reply: PENDING in reply.structured["degraded"], searches)
    )
    signet.stop()
    phases = {"idle": idle, "reading": reading, "embedding": embedding}
    return {name: percentiles(replies) for name, replies in phases.items() if replies}


def first_hooks(signet: Signet, corpus: Corpus) -> dict[str, dict]:
    """Hooks that must start the leader. One is cut short if it lacks what a warm leader gives."""
    signet.warm_up(signet.connect(), corpus)
    events = "session-start", "user-prompt-submit"
    # A session that has had its start is given only what its prompt calls for.
    for number in range(STARTS + 1):
        run_hook(signet, events[0], f"{events[1]}-{number}")
    warm = {event: _hook(signet, event, STARTS, corpus)[1] for event in events}
    if not all(warm.values()):
        raise ServerFailed(f"A hook gave nothing from a warm leader: {warm}")
    figures = {}
    for event in events:
        runs = []
        for number in range(STARTS):
            signet.stop()
            runs.append(_hook(signet, event, number, corpus))
        figures[event] = {
            "n": STARTS,
            "median_s": statistics.median(seconds for seconds, _ in runs),
            "cut_short": sum(ids != warm[event] for _, ids in runs),
        }
    signet.stop()
    return figures


def _hook(signet: Signet, event: str, number: int, corpus: Corpus) -> tuple[float, set[bytes]]:
    seconds, output = run_hook(signet, event, f"{event}-{number}", corpus.texts[0])
    return seconds, set() if b"egraded" in output else set(RECORD_ID.findall(output))


def vector_recall(signet: Signet, corpus: Corpus) -> dict[str, dict]:
    """The index that the leader saved, against exact search of the store's own float vectors."""
    embedder = load_embedder(signet.embedding)
    queries = np.array([embedder.embed_query(each) for each in corpus.questions[:RECALL_QUERIES]])
    index = _saved_index(signet, embedder.dimension)
    numbers = np.arange(index.numbers()[-1] + 1)
    cosines = np.full((len(queries), len(numbers)), -1, np.float32)
    with closing(Database(signet.workspace.database, read_only=True)) as database:
        stored = Embeddings(database, Meta(database))
        for start in range(0, index.watermark, READ_SLICE):
            batch = stored.between(start, min(start + READ_SLICE, index.watermark))
            cosines[:, batch.passages] = queries @ batch.vectors.reshape(-1, embedder.dimension).T
    chance = np.random.default_rng(0).random(len(numbers))
    filters = {
        "none": lambda _: chance < 1,
        "a random half": lambda _: chance < 0.5,
        "a random tenth": lambda _: chance < 0.1,
        "a random hundredth": lambda _: chance < 0.01,
        "the newest third": lambda _: numbers > len(numbers) * 2 / 3,
        "all but the 1,000 nearest": lambda near: near < np.partition(near, -1000)[-1000],
    }
    return {name: _recall(index, queries, cosines, visible) for name, visible in filters.items()}


def _recall(index: VectorIndex, queries, cosines, choose_visible) -> dict[str, float]:
    shares, seconds = [], []
    for query, exact in zip(queries, cosines, strict=True):
        visible = choose_visible(exact)
        start = time.perf_counter()
        found, _ = index.nearest(query, visible, SEEDS)  # As a search asks, before it ranks.
        seconds.append(time.perf_counter() - start)
        tenth_best = np.partition(exact[visible], -10)[-10]
        matched = np.count_nonzero(visible[found] & (exact[found] >= tenth_best))
        shares.append(min(matched, 10) / 10)  # More than ten, where some tie for tenth.
    return {"recall_at_10": statistics.mean(shares), "p50_ms": 1000 * statistics.median(seconds)}


def _saved_index(signet: Signet, dimension: int) -> VectorIndex:
    [path] = signet.workspace.index.rglob(VECTORS_FILE)
    with path.open("rb") as file:
        identity = json.loads(file.readline())["identity"].split(f" {dimension} ", 1)[1]
    index = VectorIndex.load(path.parent, identity, dimension)
    while index.extend_graph():
        pass
    return index


def _paced(signet: Signet, client: Client, question: str) -> Reply:
    time.sleep(PAUSE_SECONDS)
    return signet.search(client, question)
