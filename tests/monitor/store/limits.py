"""A disk that runs out of room, for any user."""

import resource
from contextlib import contextmanager


@contextmanager
def files_limited_to(size_bytes):
    """A write beyond it fails part of the way, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
