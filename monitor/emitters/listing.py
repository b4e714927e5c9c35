"""The table that `bandwatch emitters` prints."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from monitor.core.calibration import format_power
from monitor.core.text import printable
from monitor.emitters.emitter import Emitter
from monitor.emitters.wording import sentence


def _moment(at_s: float, dated: bool) -> str:
    return f"{datetime.fromtimestamp(at_s, UTC):%Y-%m-%d %H:%M:%S}" if dated else f"{at_s:.3f} s"


def lines(emitters: Sequence[Emitter], *, dated: bool) -> Iterator[str]:
    """`dated` says that the times are Unix times. The sensor is shown where there are several."""
    has_sensors = len({each.sensor for each in emitters}) > 1
    rows = [["sensor", "emitter", "level", "duty", "first heard" + " (UTC)" * dated, "last heard", ""]]
    for each in emitters:
        level, duty = (
            format_power(each.power_dbfs, each.power_dbm, 0),
            f"{100 * each.duty:.{2 + (each.duty >= 0.995)}g}%",
        )
        times = (_moment(at_s, dated) for at_s in (each.first_s, each.last_s))
        rows.append([printable(each.sensor), printable(each.id), level, duty, *times, sentence(each)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if emitters else ():
        cells = [f"{cell:{align}{width}}" for cell, align, width in zip(row, "<<>>>><", widths, strict=True)]
        yield "  ".join(cells[not has_sensors :]).rstrip()
