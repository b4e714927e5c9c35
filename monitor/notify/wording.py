"""Alerts as notifications."""

from collections import Counter
from collections.abc import Sequence

from monitor.core.text import printable
from monitor.notify.service import Notification
from monitor.schema.messages import Alert, gravity
from monitor.store.export import frequency_of, subject_of

MOST_LISTED = 20

TEST = Notification("bandwatch: test", "This is a test. Alerts will reach you this way.", "info")


def of_alert(alert: Alert) -> Notification:
    lines = filter(None, (alert.message, subject_of(alert), _when(alert)))
    is_grave = gravity(alert.kind) >= gravity("jamming")
    notify_type = "success" if alert.state == "cleared" else "failure" if is_grave else "warning"
    return Notification(_title(alert), "\n".join(map(printable, lines)), notify_type)


def of_many(alerts: Sequence[Alert], only_counted: Counter[str]) -> Notification:
    """Counts all by kind, and lists the gravest."""
    kinds = only_counted + Counter(alert.kind for alert in alerts)
    counts = ", ".join(f"{kinds[kind]:,} {kind}" for kind in sorted(kinds, key=gravity, reverse=True))
    listed = sorted(alerts, key=lambda alert: -gravity(alert.kind))[:MOST_LISTED]
    lines = [f"Held back by the limit on rate: {counts}."]
    lines += [f"{_when(alert)} {_title(alert)}. {alert.message}" for alert in listed]
    if unlisted := kinds.total() - len(listed):
        lines.append(f"And {unlisted:,} more. `bandwatch history --kind alert` lists them all.")
    sensors = {alert.sensor for alert in alerts}
    title = f"{min(sensors) if len(sensors) == 1 else f'{len(sensors)} sensors'}: {kinds.total():,} alerts"
    return Notification(printable(title), "\n".join(map(printable, lines)), of_alert(listed[0]).type)


def _title(alert: Alert) -> str:
    place = f" at {frequency}" if (frequency := frequency_of(alert)) else ""
    return printable(f"{alert.sensor}: {alert.kind}{place}{' has cleared' if alert.state == 'cleared' else ''}")


def _when(alert: Alert) -> str:
    return f"{alert.time[:19].replace('T', ' ')} UTC" if alert.time else f"{alert.stream_s:.1f} s into the recording"
