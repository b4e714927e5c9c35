"""`bandwatch notify`, and the options by which a sensor's messages reach people and brokers."""

import sys
from typing import Annotated

import typer

from monitor.cli.engine_options import ConfigFile
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.schema.settings import Launch

NotifyUrls = Annotated[
    list[str] | None,
    typer.Option("--notify", metavar="URL", help="Send each alert to this Apprise URL. Repeatable."),
]
MqttUrl = Annotated[
    str | None,
    typer.Option("--mqtt", metavar="URL", help="Also publish to this broker: mqtt://HOST:PORT, or mqtts:// for TLS."),
]
SensorPosition = Annotated[
    str | None,
    typer.Option("--position", metavar="LAT,LON[,ALT]", help="Where the sensor is, in degrees and metres."),
]


def check_outlets(launch: Launch) -> None:
    """Raises the InputError that a sensor in another process would."""
    from monitor.notify.service import services
    from monitor.transport.mqtt import parse_broker

    services(launch.notify)
    if launch.mqtt:
        parse_broker(launch.mqtt)


def notify(
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Apprise URLs, besides those of --config.")
    ] = None,
    config_file: ConfigFile = None,
) -> None:
    """Send a test notification to each service, and say which took it."""
    from monitor.notify.service import services
    from monitor.notify.wording import TEST

    targets = load_config(config_file).notify_with(urls)
    if not targets:
        raise InputError("There is no service to test. Give a URL, or a --config file that has a [[notify]] section.")
    failed = False
    for service in services(targets):
        if service.send(TEST):
            print(f"Sent a test to {service.name}.")
        else:
            print(f"Cannot send to {service.name}. `apprise -vv -b test URL` shows why.", file=sys.stderr)
            failed = True
    if failed:
        raise typer.Exit(1)
