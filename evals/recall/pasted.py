"""Whether a long pasted text finds the session that it came from. Derived from LongMemEval-S.

The store holds only the first half of each session, and the query is that session's last turn.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from evals.recall import longmemeval
from evals.recall.benchmark import Benchmark, Haystack, Json, Outcome, Question, ranks_of, within
from evals.recall.product import Product

SESSIONS = 500
FEWEST_TURNS = 8
SHORTEST_QUERY, LONGEST_QUERY = 600, 4000


def load(folder: Path) -> Iterator[Haystack]:
    sessions = list(islice(_long_sessions(folder), SESSIONS))
    yield Haystack(list(map(_first_half, sessions)), list(map(_question, sessions)))


def ask(product: Product, question: Question) -> Outcome:
    [rank] = ranks_of(question.gold, product.session_keys(question.text, question.now))
    return Outcome([rank], {"first": float(rank == 1), "top_5": float(within(rank, 5))})


def _long_sessions(folder: Path) -> Iterator[Json]:
    """Each once: haystacks share sessions."""
    openings = set()
    for session in (each for haystack in longmemeval.load(folder) for each in haystack.sessions):
        texts = [message["content"] for message in session["messages"]]
        is_long = len(texts) >= FEWEST_TURNS and len(texts[-1]) >= SHORTEST_QUERY
        if is_long and texts[0] not in openings:
            openings.add(texts[0])
            yield session


def _first_half(session: Json) -> Json:
    exchanges = len(session["messages"]) // 2
    return session | {"messages": session["messages"][: exchanges // 2 * 2]}


def _question(session: Json) -> Question:
    key, last = session["session_key"], session["messages"][-1]
    return Question(key, last["role"], last["content"][:LONGEST_QUERY], [key])


PASTED = Benchmark("pasted", load, ask, {"top_5": 0.75})
