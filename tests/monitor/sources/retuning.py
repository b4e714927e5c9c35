import time

from monitor.feed import SourceOptions


def retune(feed, **changes):
    """The radio's answer, whether it took the changes or refused them."""
    before, deadline_s = feed.tuning, time.monotonic() + 20
    feed.tune(SourceOptions(**changes))
    while feed.tuning is before:
        assert time.monotonic() < deadline_s, "the radio never answered"
        feed.read(0.01)
    return feed.tuning
