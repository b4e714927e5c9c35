"""A sensor's health for Prometheus, on loopback."""

import time
import typing
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Self

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from monitor.core.errors import InputError
from monitor.schema.merges import SPARKS, is_sparks
from monitor.schema.messages import Alert, AlertKind, Emission, Message, Status
from monitor.store.keeper import Store

HOST = "127.0.0.1"


class Metrics(Collector):
    """The engine's thread calls `take`, which only counts. The server's threads do the rest."""

    def __init__(self, port: int, store: Store | None) -> None:
        self._store = store
        self._status: Status | None = None
        self._heard_at = 0.0
        self._emissions: Counter[str] = Counter()
        self._alerts: Counter[str] = Counter(dict.fromkeys(typing.get_args(AlertKind), 0))
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            self._server, _ = start_http_server(port, HOST, registry)
        except OSError as error:
            raise InputError(
                f"Cannot serve metrics on {HOST}:{port}: {error.strerror}. Give another --metrics-port."
            ) from None
        self.url = f"http://{HOST}:{self._server.server_port}/metrics"

    def take(self, message: Message) -> None:
        match message:
            case Emission(state="end"):
                absent = SPARKS if is_sparks(message) else "unjudged"
                self._emissions[message.waveform.label if message.waveform else absent] += 1
            case Alert(state="raised"):
                self._alerts[message.kind] += 1
            case Status():
                self._status, self._heard_at = message, time.time()

    def collect(self) -> Iterator[Metric]:
        yield _by(CounterMetricFamily, "emissions", "Emissions that have ended.", "label", dict(self._emissions))
        yield _by(CounterMetricFamily, "alerts", "Alerts raised.", "kind", dict(self._alerts))
        if status := self._status:
            standing = {kind: sum(alert.kind == kind for alert in status.open_alerts) for kind in list(self._alerts)}
            yield _by(GaugeMetricFamily, "alerts_standing", "Alerts not yet cleared.", "kind", standing)
            yield CounterMetricFamily("bandwatch_samples", "Samples analysed.", status.samples)
            yield CounterMetricFamily("bandwatch_dropped_samples", "Samples known to be lost.", status.dropped_samples)
            yield CounterMetricFamily(
                "bandwatch_skipped_looks", "Later snapshots that were shed.", status.skipped_looks
            )
            yield CounterMetricFamily(
                "bandwatch_delayed_emissions", "First snapshots put off.", status.delayed_emissions
            )
            yield CounterMetricFamily("bandwatch_gaps", "Breaks in the stream.", status.gaps)
            yield GaugeMetricFamily("bandwatch_clipped_ratio", "Share of samples clipped.", status.clipped_fraction)
            yield GaugeMetricFamily("bandwatch_running", "1 while the source is open.", status.state == "running")
            yield GaugeMetricFamily("bandwatch_status_timestamp_seconds", "Time of the last status.", self._heard_at)
            yield from _of_site(status)
        if store := self._store:
            lost = {"records": store.writer.dropped, "clips": store.dropped_clips}
            yield _by(CounterMetricFamily, "unstored", "What could not be stored.", "what", lost)
            with suppress(OSError):
                yield _by(GaugeMetricFamily, "stored_bytes", "Disk in use.", "what", store.sizes())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def _of_site(status: Status) -> Iterator[Metric]:
    """The older metrics keep their labels, so a query joins them with `bandwatch_sensor_info` for the name."""
    yield InfoMetricFamily("bandwatch_sensor", "The sensor's name.", {"sensor": status.sensor})
    if status.floor_dbfs_hz is not None:
        floor = {status.sensor: status.floor_dbfs_hz}
        yield _by(GaugeMetricFamily, "noise_floor_dbfs_per_hz", "The median noise floor.", "sensor", floor)
    meaning, labels = "Mean power in a protected band.", ["sensor", "low_hz", "high_hz"]
    powers = GaugeMetricFamily("bandwatch_protected_band_power_dbfs", meaning, labels=labels)
    for band in status.protected:
        powers.add_metric([status.sensor, f"{band.low_hz:.0f}", f"{band.high_hz:.0f}"], band.power_dbfs)
    yield powers


def _by(
    family: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    meaning: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    metric = family(f"bandwatch_{name}", meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric
