"""`bandwatch run`: monitor without a window."""

import math
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.engine_options import (
    ConfigFile,
    DataDir,
    DeviceOverride,
    EveryWindow,
    Models,
    NoveltyThreshold,
    SensorName,
    data_folder,
)
from monitor.cli.notify import MqttUrl, NotifyUrls, SensorPosition
from monitor.cli.source_options import SOURCE_HELP, with_source_options
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.schema.messages import Message, encode
from monitor.schema.options import SourceOptions
from monitor.schema.settings import DEFAULT_ENDPOINT, Launch


@with_source_options
def run(
    options: SourceOptions,
    source: Annotated[str | None, typer.Argument(metavar="SOURCE", help=SOURCE_HELP)] = None,
    publish: Annotated[
        str | None,
        typer.Option(
            metavar="ENDPOINT",
            help="Where to publish. Anyone who can reach it can listen [default: tcp://127.0.0.1:5580].",
        ),
    ] = None,
    mqtt: MqttUrl = None,
    notify: NotifyUrls = None,
    speed: Annotated[float, typer.Option(metavar="X", help="Play a recording or the demo X times as fast.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Repeat a recording until stopped.")] = False,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop after this much of the stream.")
    ] = None,
    wait_for_subscriber: Annotated[
        bool, typer.Option("--wait-for-subscriber", help="Start only once someone is listening.")
    ] = False,
    record: Annotated[Path | None, typer.Option(metavar="NAME", help="Also record the samples as SigMF.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print no line for each emission and alert.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every message as a line of JSON.")] = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a scan's sweeps as rtl_power CSV.")
    ] = None,
    csv_interval: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=1, help="Average the CSV over this long [default: 10].")
    ] = None,
    data_dir: DataDir = None,
    config_file: ConfigFile = None,
    metrics_port: Annotated[
        int | None, typer.Option(metavar="PORT", min=0, max=65535, help="Serve Prometheus metrics on loopback.")
    ] = None,
    device: DeviceOverride = None,
    models: Models = None,
    sensor: SensorName = None,
    position: SensorPosition = None,
    novelty_threshold: NoveltyThreshold = None,
    every_window: EveryWindow = False,
) -> None:
    """Monitor a source without a window, publish its messages on ZeroMQ, and keep a history."""
    from monitor.core.signals import stop_requests

    for name, value in (("--speed", speed), ("--duration", duration), ("--csv-interval", csv_interval)):
        if value is not None and not (math.isfinite(value) and value > 0):
            raise InputError(f"{name} is {value:g}. Give a number above 0.")
    config = load_config(config_file)
    settings = config.settings_with(sensor, novelty_threshold, every_window, position)
    source, options = config.source_with(source, options)
    if source is None:
        raise InputError("There is no SOURCE. Give one, as in `bandwatch run demo`, or name it in the --config file.")
    if csv and not options.scan_hz:
        raise InputError("--csv writes the sweeps of a scan. Give --scan too, such as --scan 400M:470M.")
    csv = csv or (config.csv if options.scan_hz else None)
    device, models = config.models_with(device, models)
    launch = Launch(
        settings=settings,
        device=device,
        models=str(models) if models else None,
        publish=publish or config.publish or DEFAULT_ENDPOINT,
        data_dir=str(data_folder(data_dir, config)),
        storage=config.storage,
        metrics_port=config.metrics_port if metrics_port is None else metrics_port,
        notify=config.notify_with(notify),
        mqtt=mqtt or config.mqtt,
    )

    with stop_requests() as stopped, ExitStack() as stack:
        from monitor.client.lines import Narrator
        from monitor.feed import open_feed
        from monitor.formats.sigmf_out import meta_path, refuse_existing
        from monitor.scan.sweep_log import SweepLog
        from monitor.service.printer import Printer
        from monitor.service.recorder import Recorder
        from monitor.service.sensor import Sensor
        from monitor.sources.kind import is_path

        if record:
            refuse_existing(meta_path(record), meta_path(record).with_suffix(".sigmf-data"))
        log = stack.enter_context(SweepLog(csv, csv_interval or config.csv_interval_s)) if csv else None
        # A recording opens first, so that a bad one is refused at once. A radio opens last, or it would overflow.
        feed = stack.enter_context(open_feed(source, options, loop=loop)) if is_path(source) else None
        opened = stack.enter_context(Sensor(launch))
        publisher, metrics = opened.publisher, opened.metrics
        print(
            f"Storing in {launch.data_dir}." + (f" Metrics are at {metrics.url}." if metrics else ""), file=sys.stderr
        )
        waiting = " Waiting for a subscriber." if wait_for_subscriber else ""
        print(f"Publishing on {publisher.endpoints[0]}.{waiting} Ctrl-C stops.", file=sys.stderr)
        if wait_for_subscriber:
            publisher.wait_for_subscriber(stopped)
        if stopped():
            return
        with stopped.at_once():
            feed = feed or stack.enter_context(open_feed(source, options, loop=loop))
        narrator, printer = Narrator(), stack.enter_context(Printer())

        def tell(message: Message) -> None:
            if not quiet and (line := encode(message).decode() if as_json else narrator.line(message)):
                printer.print(line)

        runner = opened.start_run(feed, on_message=tell)
        runner.stop_at_s = duration
        stack.callback(runner.finish)
        runner.play(speed)
        recorder = Recorder(record, runner.info.epoch_s) if record else None
        if recorder:
            runner.on_block = recorder.add
            stack.callback(recorder.close)
        if log:
            runner.on_sweep = log.add
        # A recording that was asked for and has failed stops the run: going on would hide the failure.
        while not (runner.done or stopped() or (recorder and recorder.problem) or (log and log.problem)):
            time.sleep(runner.step())
    if recorder:
        print(recorder.problem or recorder.summary(), file=sys.stderr)
    if log and log.problem:
        print(log.problem, file=sys.stderr)
    if (recorder and recorder.problem) or (log and log.problem):
        raise typer.Exit(1)
