"""A throw-away Signet that dreams only when it is asked to."""

from collections.abc import Iterator
from contextlib import contextmanager

from evals.recall.benchmark import Json
from evals.recall.product import Product, fresh_product


@contextmanager
def dreaming_product(embedding: Json) -> Iterator[Product]:
    with fresh_product(embedding) as product:
        product.run("config", "set", "dreaming.background", "false")
        yield product
