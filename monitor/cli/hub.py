"""`bandwatch hub`: collect sensors, and serve a page about them."""

import sys
from typing import Annotated

import msgspec
import typer

from monitor.cli.engine_options import ConfigFile, DataDir, data_folder
from monitor.cli.history import Database, database_url
from monitor.cli.notify import NotifyUrls
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.schema.settings import DEFAULT_ENDPOINT, HubSettings

_USUAL = HubSettings()


def hub(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help=f"Brokers, like mqtt://HOST:1883, and sensors, like tcp://HOST:5580 [default: {DEFAULT_ENDPOINT}].",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option("--port", metavar="PORT", min=0, max=65535, help=f"The page's port [default: {_USUAL.port}]."),
    ] = None,
    bind: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help=f"Where to serve. Beyond loopback it needs a token [default: {_USUAL.bind}]."
        ),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(
            "--token", metavar="TOKEN", envvar="BANDWATCH_HUB_TOKEN", help="What the page and its API ask for."
        ),
    ] = None,
    notify: NotifyUrls = None,
    silent: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help=f"Raise `silent` for a sensor unheard so long [default: {_USUAL.silent_s:g}]."
        ),
    ] = None,
    data_dir: DataDir = None,
    database: Database = None,
    keep_days: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Remove older records from PostgreSQL [default: keep all].")
    ] = None,
    config_file: ConfigFile = None,
) -> None:
    """Collect sensors into one history, and serve a page with their alerts, emitters and spectra."""
    from monitor.core.signals import stop_requests

    for name, value, least in (("--silent", silent, 2), ("--keep-days", keep_days, 0.01)):
        if value is not None and not least <= value < 1e5:
            raise InputError(f"{name} is {value:g}. Give a number from {least:g} to 100,000.")
    config = load_config(config_file)
    given = {"port": port, "bind": bind, "token": token, "silent_s": silent, "keep_days": keep_days}
    settings = msgspec.structs.replace(
        config.hub,
        sources=tuple(sources or config.hub.sources or [DEFAULT_ENDPOINT]),
        database=database_url(database, data_dir, config_file),
        **{name: value for name, value in given.items() if value is not None},
    )
    # The threads that read sockets give up the interpreter at each read, and wait this long to get it back.
    sys.setswitchinterval(0.001)
    with stop_requests() as stopped:
        from monitor.client.lines import Narrator
        from monitor.hub import Hub
        from monitor.service.printer import Printer

        narrator, folder, targets = (
            Narrator(with_sensor=True),
            data_folder(data_dir, config),
            config.notify_with(notify),
        )
        with (
            Printer() as printer,
            Hub(
                settings, folder, config.storage, targets, lambda alert: printer.print(str(narrator.line(alert)))
            ) as opened,
        ):
            names = ", ".join(source.name for source in opened.sources)
            print(f"Collecting from {names}, and storing in {opened.store.name}.", file=sys.stderr)
            print(f"The page is at {opened.web.url}  Ctrl-C stops.", file=sys.stderr)
            while not stopped():
                opened.step()
