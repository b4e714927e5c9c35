"""A damaged row of the site costs only that row."""

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
import numpy as np

from models.core.arrays import Array
from monitor.site.database import FILE_NAME

T = TypeVar("T")

logger = logging.getLogger(__name__)


def readable(what: str, rows: Iterable[tuple[Any, ...]], parse: Callable[..., T]) -> Iterator[T]:
    """What `parse` makes of each row's columns. A row that it refuses is left out, and named by its first column."""
    for row in rows:
        try:
            yield parse(*row)
        except (TypeError, ValueError, OverflowError, OSError, msgspec.DecodeError):
            _warn_once(what, row[0])


def vectors_in(blob: object, size: int) -> Array | None:
    """float32 [vector, `size`], or None unless the blob holds one or more such vectors, all finite."""
    if not isinstance(blob, bytes) or not blob or len(blob) % (4 * size):
        return None
    vectors = np.frombuffer(blob, "<f4").reshape(-1, size)
    return vectors if np.isfinite(vectors).all() else None


# A sensor reads its site every second.
@lru_cache(maxsize=4096)
def _warn_once(what: str, key: object) -> None:
    logger.warning("The %s %r in %s is damaged, and is left out.", what, key, FILE_NAME)
