"""Lays a digest out as HTML. Every value is escaped, and the page may load and run nothing."""

import math
from datetime import UTC, datetime
from types import ModuleType

from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.core.units import format_hz
from monitor.report.digest import MOST_PICTURES, Digest
from monitor.report.grid import Grid
from monitor.store import export
from monitor.store.losses import WHOLE
from monitor.store.occupancy import BUSY_DB
from monitor.store.records import CHANNELS

MOST_SECTIONS = 20
MOST_TUNINGS = 6
MOST_EMITTERS = 200


def render(digest: Digest, subject: str) -> str:
    pages = Environment(
        loader=PackageLoader("monitor.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"hz": format_hz, "length": length, "moment": moment, "whole": "{:,}".format}
    sections = sorted(digest.sections.values(), key=lambda section: -section.observed_s)
    return pages.get_template("page.html").render(
        subject=subject,
        made=moment(datetime.now(UTC).timestamp()),
        digest=digest,
        period=[moment(each) if math.isfinite(each) else None for each in (digest.since_s, digest.until_s)],
        sections=sections,
        observed_s=digest.observed_s,
        emissions=digest.emissions,
        incidents=sorted(digest.incidents.values(), key=lambda each: -each.run.sent_at(each.alert)),
        whole=WHOLE,
        export=export,
        figures=_figures,
        mean_occupancy=_mean_occupancy,
        most={"sections": MOST_SECTIONS, "tunings": MOST_TUNINGS, "emitters": MOST_EMITTERS, "pictures": MOST_PICTURES},
        busy_db=f"{BUSY_DB:g}",
        channels=CHANNELS,
    )


def length(seconds: float) -> str:
    for least_s, per_s, unit in ((172800, 86400, "days"), (7200, 3600, "h"), (120, 60, "min"), (1, 1, "s")):
        if seconds >= least_s:
            return f"{seconds / per_s:,.1f} {unit}"
    return f"{seconds * 1e3:.1f} ms"


def moment(at_s: float, dated: bool = True) -> str:
    return f"{datetime.fromtimestamp(at_s, UTC):%Y-%m-%d %H:%M:%S}" if dated else f"{at_s:.3f} s"


def _figures() -> ModuleType:
    """Matplotlib takes half a second to load, and not every report has a picture."""
    from monitor.report import figures

    return figures


def _mean_occupancy(grid: Grid) -> str:
    cells = grid.cells()
    return f"{cells.overall(cells.busy).mean():.1%}"
