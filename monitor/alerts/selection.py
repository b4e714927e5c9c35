"""Which emissions the configuration's spurs, allowed signals and rules select."""

import logging
from collections.abc import Collection, Iterable
from typing import NamedTuple

from models.core.labels import UNKNOWN
from models.measure.protocols import MATCHERS
from monitor.classify.report import EmissionReport
from monitor.core.stream import StreamInfo
from monitor.core.text import folded
from monitor.schema.settings import Band, Selector, Settings
from monitor.site.names import BUILT_IN, group_number

_INSIDE = 0.8

logger = logging.getLogger(__name__)


class Tags(NamedTuple):
    """What a selector can ask of an emission beyond its report."""

    labels: Collection[str] = ()
    protocol: str | None = None
    emitter: str | None = None
    power_dbm: float | None = None


def labels_of(report: EmissionReport, taught: str | None, group: str | None) -> set[str]:
    """`unknown` means the waveform: most ordinary signals have no jammer's shape."""
    labels = {folded(name) for name in (taught, group) if name}
    if report.waveform and not (taught and report.waveform.label == UNKNOWN):
        labels.add(report.waveform.label)
    if report.jamming and report.jamming.label != UNKNOWN:
        labels.add(report.jamming.label)
    return labels


def _is_in(report: EmissionReport, band: Band, zero_hz: float, wholly: bool) -> bool:
    low_hz, high_hz = band[0] - zero_hz, band[1] - zero_hz
    shared_hz = min(report.high_hz, high_hz) - max(report.low_hz, low_hz)
    return shared_hz >= _INSIDE * report.bandwidth_hz if wholly else shared_hz >= 0


def _is_between(value: float | None, least: float | None, most: float | None) -> bool:
    if value is None:
        return least is None and most is None
    return (least is None or value >= least) and (most is None or value <= most)


def selects(selector: Selector, report: EmissionReport, tags: Tags, center_hz: float | None, *, wholly: bool) -> bool:
    """What excuses a signal must hold it `wholly`, or a wide jammer would be excused for covering the band."""
    if selector.band_hz and (center_hz is None or not _is_in(report, selector.band_hz, center_hz, wholly)):
        return False
    if selector.offsets_hz and not _is_in(report, selector.offsets_hz, 0, wholly):
        return False
    return (
        _is_between(report.power_dbfs, selector.min_power_dbfs, selector.max_power_dbfs)
        and _is_between(report.snr_db, selector.min_snr_db, None)
        and _is_between(report.stop_s - report.start_s, selector.min_duration_s, selector.max_duration_s)
        and _is_between(report.bandwidth_hz, selector.min_bandwidth_hz, selector.max_bandwidth_hz)
        and (not selector.labels or any(folded(label) in tags.labels for label in selector.labels))
        and (not selector.protocols or tags.protocol in selector.protocols)
        and (not selector.emitters or tags.emitter in selector.emitters)
        and _is_between(tags.power_dbm, selector.min_power_dbm, selector.max_power_dbm)
    )


def selectors_of(settings: Settings) -> tuple[Selector, ...]:
    return (*settings.ignored, *settings.allowed, *settings.rules, *settings.new_emitter_rules)


def warn_of_idle(settings: Settings, taught: Iterable[str], info: StreamInfo) -> None:
    """Say which parts of the configuration cannot select anything as things stand."""
    known = BUILT_IN | {folded(name) for name in taught}
    protocols = sorted(matcher.name for matcher in MATCHERS)
    for selector in selectors_of(settings):
        if selector.band_hz and info.center_hz is None:
            logger.warning("%s: Its band cannot apply, since the tuning is unknown. Give --center.", selector.name)
        if info.dbm_offset_db is None and not _is_between(None, selector.min_power_dbm, selector.max_power_dbm):
            logger.warning("%s: Its level in dBm cannot apply without a calibration. Give --dbm-offset.", selector.name)
        for protocol in sorted(set(selector.protocols) - set(protocols)):
            logger.warning(
                "%s: Its protocol %r is none of %s. Check it.", selector.name, protocol, ", ".join(protocols)
            )
        for label in selector.labels:
            if folded(label) not in known and group_number(label) is None:
                logger.warning("%s: Its label %r is neither built in nor taught. Check it.", selector.name, label)
