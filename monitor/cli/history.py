"""`bandwatch history` and `bandwatch clips`: what sensors have stored."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.engine_options import ConfigFile, DataDir, data_folder
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.text import printable

_WIDEST_NAME = 24

Since = Annotated[
    str | None, typer.Option("--since", metavar="TIME", help="From then: 2026-05-04, 2026-05-04T03:00 (UTC), or 12h.")
]
Until = Annotated[str | None, typer.Option("--until", metavar="TIME", help="Up to then.")]
Run = Annotated[str | None, typer.Option("--run", metavar="RUN", help="Only this run. Its id's beginning will do.")]
InBand = Annotated[
    str | None, typer.Option("--band", metavar="LOW:HIGH", help="Overlapping this band, like 433M:435M.")
]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label", metavar="NAME", help="Emissions with this waveform, jammer shape, taught name or group. Repeatable."
    ),
]
Protocols = Annotated[
    list[str] | None, typer.Option("--protocol", metavar="NAME", help="Emissions of this protocol. Repeatable.")
]
Emitters = Annotated[
    list[str] | None, typer.Option("--emitter", metavar="ID", help="Emissions of this emitter. Repeatable.")
]
Sensors = Annotated[list[str] | None, typer.Option("--sensor", metavar="NAME", help="Only this sensor. Repeatable.")]
Database = Annotated[
    str | None, typer.Option("--database", metavar="URL", help="A hub's history in PostgreSQL: postgresql://...")
]


def database_url(database: str | None, data_dir: Path | None, config_file: Path | None) -> str | None:
    """That of `--database` or, unless `--data-dir` is given, of the configuration's `[hub]`."""
    if database and data_dir:
        raise InputError("--database and --data-dir are two places for a history. Give one.")
    return database or (None if data_dir else load_config(config_file).hub.database)


def existing_folder(data_dir: Path | None, config_file: Path | None) -> Path:
    """A folder that was named and is not there is a slip, not an empty history."""
    config = load_config(config_file)
    folder = data_folder(data_dir, config)
    if (data_dir or config.data_dir) and not folder.is_dir():
        raise InputError(f"There is no data folder {folder}. Give the --data-dir that `run` or `gui` used.")
    return folder


def history(
    since: Since = None,
    until: Until = None,
    band: InBand = None,
    label: Labels = None,
    protocol: Protocols = None,
    emitter: Emitters = None,
    sensor: Sensors = None,
    kind: Annotated[
        list[str] | None,
        typer.Option("--kind", metavar="KIND", help="emission, alert, or a kind of alert such as jamming. Repeatable."),
    ] = None,
    run: Run = None,
    last: Annotated[int | None, typer.Option(metavar="N", min=0, max=10**12, help="Only the latest N.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines, exactly as they were published.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    data_dir: DataDir = None,
    database: Database = None,
    config_file: ConfigFile = None,
) -> None:
    """Print the stored emissions and alerts, in the order that they were published."""
    from monitor.store import History, csv_rows, export
    from monitor.store.filters import make_query
    from monitor.store.losses import WHOLE

    if as_json and as_csv:
        raise InputError("--json and --csv are two formats. Give one.")
    query = make_query(
        since,
        until,
        band,
        label or (),
        kind or (),
        run,
        sensors=sensor or (),
        protocols=protocol or (),
        emitters=emitter or (),
    )
    folder, url = existing_folder(data_dir, config_file), database_url(database, data_dir, config_file)
    with History(folder, url) as stored:
        found, notes = stored.find(query, last), []
        if as_json:
            sys.stdout.buffer.writelines(f"{each.text}\n".encode() for each in found)
        elif as_csv:
            sys.stdout.buffer.writelines(csv_rows.as_csv(stored.find_in_batches(query, last)))
        else:
            count, heading, names = 0, None, stored.sensors()
            # Only a history of several sensors needs a column for their names.
            width = min(max(map(len, ("sensor", *names))), _WIDEST_NAME) if len(names) > 1 else 0
            for each in found:
                count += 1
                if heading != (heading := export.heading(each.message(), heading)):
                    print(_named("sensor", width, heading))
                print(_named(each.run.sensor, width, export.line(each.run, each.message())))
            notes.append(f"{count:,} found in {stored.name if url else folder}.")
        notes += stored.caveats() or ([] if as_json or as_csv else [WHOLE])
    # Here a reader that has gone, as after `| head`, ends the command quietly. At exit it would be reported.
    sys.stdout.flush()
    sys.stderr.writelines(f"{note}\n" for note in notes)


def _named(name: str, width: int, line: str) -> str:
    return f"{printable(name):<{width}} {line}" if width else line


def clips(
    keep: Annotated[
        list[str] | None, typer.Option(metavar="RUN:ID", help="Spare this emission and its clip from the quota.")
    ] = None,
    release: Annotated[list[str] | None, typer.Option(metavar="RUN:ID", help="Let the quota take it again.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    data_dir: DataDir = None,
    config_file: ConfigFile = None,
) -> None:
    """List the evidence clips, oldest first, or keep one."""
    import json

    from monitor.store import Clips, export

    folder = existing_folder(data_dir, config_file)
    saved = Clips(folder)
    changes = [(saved.resolve(each), True) for each in keep or ()]
    changes += [(saved.resolve(each), False) for each in release or ()]
    for (run, emission_id), kept in changes:
        saved.keep(run, emission_id, kept)
        clip = saved.of(run, emission_id)
        what = f"with its clip {clip.path}" if clip else "which has no clip"
        print(f"{'Kept' if kept else 'Released'} {export.reference(run, emission_id)}, {what}.", file=sys.stderr)
    if changes:
        return
    try:
        listed = saved.all()
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from None
    for clip in listed:
        if as_json:
            names = ("run", "emission", "alert", "kind", "size_bytes", "kept")
            print(json.dumps({"path": str(clip.path)} | {name: getattr(clip, name) for name in names}))
        else:
            about, kept_word = export.reference(clip.run, clip.emission), "kept" if clip.kept else ""
            print(printable(f"{about:<15} {clip.kind:<8} {clip.size_bytes / 1e6:5.1f} MB {kept_word:<5} {clip.path}"))
    print(f"{len(listed):,} clip(s), {sum(clip.size_bytes for clip in listed) / 1e6:,.1f} MB.", file=sys.stderr)
