"""What a sensor keeps in its data folder: the history in SQLite, and evidence clips as SigMF. docs/sensor.md has more.

To read it, and to protect a part of it from the quota:

    with History(folder) as history:
        emission = history.emission("3fa9c2d1e0ab:17")
    clip = Clips(folder).of(emission.run, emission.id)
    marked = clip.annotation(emission.id)  # where it lies in the SigMF pair at `clip.path`
    Clips(folder).keep(emission.run, emission.id)

`monitor.store.keeper.Store` writes it.
"""

from monitor.store.clips import Clip, Clips
from monitor.store.history import History, Query

__all__ = ["Clip", "Clips", "History", "Query"]
