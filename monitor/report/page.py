"""Lays a digest out as HTML. Every value is escaped, and the page may load and run nothing."""

import math
from datetime import UTC, datetime
from importlib.metadata import version
from types import ModuleType

from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.core.calibration import format_power
from monitor.core.units import format_hz
from monitor.emitters import Emitter, wording
from monitor.report import choice
from monitor.report.chart import charts
from monitor.report.digest import MOST_PICTURES, Digest, Incident, Section
from monitor.report.particulars import Particulars
from monitor.report.profile import frequency, measurements
from monitor.store import export
from monitor.store.losses import WHOLE
from monitor.store.occupancy import BUSY_DB
from monitor.store.records import CHANNELS

MOST_SECTIONS = 20
MOST_CHARTS = 6
MOST_EMITTERS = 200

_NONE_GIVEN = Particulars()


def render(digest: Digest, subject: str, particulars: Particulars = _NONE_GIVEN) -> str:
    pages = Environment(
        loader=PackageLoader("monitor.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    moment = particulars.moment
    pages.filters |= {"hz": format_hz, "length": length, "moment": moment, "whole": "{:,}".format}
    incidents = sorted(digest.incidents.values(), key=lambda each: -each.run.sent_at(each.alert))

    def alerts_of(section: Section, emitter: Emitter) -> list[Incident]:
        heard = (each for each in incidents if digest.section_of(each.run) is section)
        return [each for each in heard if each.emission and choice.is_of(each.emission, emitter)]

    return pages.get_template("page.html").render(
        subject=subject,
        chosen=choice.choice_words(digest.query),
        particulars=particulars,
        made=moment(datetime.now(UTC).timestamp()),
        version=version("bandwatch"),
        digest=digest,
        period=[moment(each) if math.isfinite(each) else None for each in (digest.since_s, digest.until_s)],
        sections=sorted(digest.sections.values(), key=lambda each: (not each.emitters, -each.observed_s)),
        incidents=incidents,
        alerts_of=alerts_of,
        whole=WHOLE,
        export=export,
        wording=wording,
        power=format_power,
        measurements=measurements,
        frequency=frequency,
        charts=charts,
        figures=_figures,
        most={"sections": MOST_SECTIONS, "charts": MOST_CHARTS, "emitters": MOST_EMITTERS, "pictures": MOST_PICTURES},
        busy_db=f"{BUSY_DB:g}",
        channels=CHANNELS,
    )


def length(seconds: float) -> str:
    for least_s, per_s, unit in ((172800, 86400, "days"), (7200, 3600, "h"), (120, 60, "min"), (1, 1, "s")):
        if seconds >= least_s:
            return f"{seconds / per_s:,.1f} {unit}"
    return f"{seconds * 1e3:.1f} ms"


def _figures() -> ModuleType:
    """Matplotlib takes half a second to load, and not every report has a picture."""
    from monitor.report import figures

    return figures
