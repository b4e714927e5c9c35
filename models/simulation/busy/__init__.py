"""Busy bands, with the truth about every transmission. All of their traffic is ordinary, so none deserves an alert."""

from collections.abc import Callable

from models.core.arrays import Rng
from models.simulation.busy import cellular, hf, overload, packets, raster, tdma
from models.simulation.busy.band import Scene

FAMILIES: dict[str, Callable[[Rng], Scene]] = {
    "raster": raster.raster,
    "packets": packets.packets,
    "tdma": tdma.tdma,
    "cellular": cellular.cellular,
    "hf": hf.hf,
    "clipping": overload.clipping,
}
