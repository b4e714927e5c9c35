"""`bandwatch teach`: naming a kind of signal, and looking after the names."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from monitor.cli.engine_options import ConfigFile, DataDir, DeviceOverride, Models, data_folder
from monitor.cli.history import existing_folder
from monitor.cli.source_options import with_file_options
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.units import format_hz
from monitor.sources import SourceOptions, open_recording

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers
    from monitor.site import Group, TaughtClass

_TIME = "%Y-%m-%d %H:%M:%S"


def _class_line(taught: "TaughtClass") -> str:
    notes = ", ".join(_notes(taught))
    return f"{taught.examples:>8}  {taught.taught_at:{_TIME}}  {taught.name}{f' ({notes})' if notes else ''}"


def _notes(taught: "TaughtClass") -> list[str]:
    band = [f"only from {format_hz(taught.band_hz[0])} to {format_hz(taught.band_hz[1])}"] if taught.band_hz else []
    return [*taught.emitters, *band, *[f"with {taught.excluded} exception(s)"] * bool(taught.excluded)]


def _outcome(taught: "TaughtClass") -> str:
    examples = [f"from {taught.examples} example(s)"] * bool(taught.examples)
    notes = [f"as {each}" if each in taught.emitters else each for each in _notes(taught)]
    return ", ".join((f"{taught.name} is now recognised", *examples, *notes)) + "."


def _group_line(group: "Group") -> str:
    place = format_hz(round(group.offset_hz if group.center_hz is None else group.center_hz), 7)
    return (
        f"{group.name:<13} {group.count:>7}  {group.first_seen:{_TIME}}  {group.last_seen:{_TIME}} {place:>14} "
        f"{format_hz(group.bandwidth_hz, 3):>10}  {group.taught or ''}".rstrip()
    )


def _show(rows: Sequence[Any], heading: str, line: Callable[[Any], str], as_json: bool) -> None:
    if as_json:
        sys.stdout.buffer.writelines(msgspec.json.encode(row) + b"\n" for row in rows)
    elif rows:
        print(heading, *map(line, rows), sep="\n")
    else:
        print("There are none.", file=sys.stderr)


def _from_history(folder: Path, name: str, reference: str, load: Callable[[], "Recognisers"]) -> "TaughtClass":
    from monitor.offline.lessons import lesson_in_clip
    from monitor.site import classes
    from monitor.store import Clips, History

    clips = Clips(folder)
    run, emission_id = clips.resolve(reference)
    clip = clips.of(run, emission_id)
    if clip and (examples := lesson_in_clip(clip.path, emission_id, load())):
        clips.keep(run, emission_id)
        return classes.teach(folder, {name: examples})[0]
    with History(folder) as history:
        group = history.emission(f"{run}:{emission_id}").group
    problem = "is too weak or short in its clip" if clip else "has no clip"
    if group is None:
        raise InputError(f"{reference} {problem}, and is in no group. Record the signal, and teach from that file.")
    print(f"{reference} {problem}, so its group {group} is taught.", file=sys.stderr)
    taught = classes.teach_group(folder, name, group)
    clips.keep(run, emission_id)
    clips.keep_group(group)
    return taught


def _emitter_of(folder: Path, reference: str) -> str:
    from monitor.store import History

    with History(folder) as history:
        if emitter := history.emission(reference).emitter:
            return emitter
    raise InputError(f"{reference} names no emitter. Give a recording of it, such as its clip, with --not.")


@with_file_options
def teach(
    options: SourceOptions,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="What to call it.")] = None,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Recordings to teach from.")] = None,
    group: Annotated[list[str] | None, typer.Option(metavar="unknown-N", help="Teach this group. Repeatable.")] = None,
    emission: Annotated[
        list[str] | None, typer.Option(metavar="RUN:ID", help="Teach this emission of the history. Repeatable.")
    ] = None,
    emitter: Annotated[
        list[str] | None, typer.Option(metavar="emitter-N", help="Name this one transmitter. Repeatable.")
    ] = None,
    is_not: Annotated[bool, typer.Option("--not", help="The FILE, --emitter or --emission is not NAME.")] = False,
    only_in: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="Give NAME only to signals in this band, like 433M:435M.")
    ] = None,
    anywhere: Annotated[bool, typer.Option("--anywhere", help="Undo --only-in.")] = False,
    ids: Annotated[
        list[int] | None, typer.Option("--id", metavar="N", help="In FILE, the emission with this id. Repeatable.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="TEXT", help="In FILE, the annotations or else the emissions with this label.")
    ] = None,
    band: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="In FILE, the emissions in this band, like 433M:435M.")
    ] = None,
    takes_all: Annotated[bool, typer.Option("--all", help="In FILE, every emission, alike or not.")] = False,
    list_groups: Annotated[bool, typer.Option("--groups", help="List the groups of unknowns.")] = False,
    list_classes: Annotated[bool, typer.Option("--list", help="List what has been taught.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Forget NAME.")] = False,
    export: Annotated[Path | None, typer.Option(metavar="OUT.json", help="Write NAME, or all, to a file.")] = None,
    import_from: Annotated[
        Path | None, typer.Option("--import", metavar="FILE.json", help="Learn what --export wrote.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    data_dir: DataDir = None,
    config_file: ConfigFile = None,
    device: DeviceOverride = None,
    models: Models = None,
) -> None:
    """Name a kind of signal, so that it is recognised from then on, also by a sensor that is running."""
    from functools import cache

    from monitor import site
    from monitor.site import classes, exchange

    actions = (
        files or group or emission or emitter or only_in or anywhere,
        list_groups,
        list_classes,
        remove,
        export,
        import_from,
    )
    if sum(map(bool, actions)) != 1 or (name is None and (actions[0] or remove)):
        raise InputError(
            "Give a NAME with a FILE, --group, --emitter, --emission, --only-in or --remove, as in `bandwatch teach "
            "doorbell --group unknown-3`. Or give one of --groups, --list, --export and --import."
        )
    if is_not and (group or not (files or emission or emitter)):
        raise InputError("--not goes with a FILE, --emitter or --emission. Give one of those, and no --group.")
    if only_in and anywhere:
        raise InputError("--only-in and --anywhere undo each other. Give one.")
    if name is not None and (list_groups or list_classes or import_from):
        raise InputError(f"--groups, --list and --import take no name. Leave out {name!r}.")
    if (not files and (ids or label or band or takes_all)) or (ids and len(files or ()) > 1):
        raise InputError("--label, --band and --all pick emissions in recordings, and --id in one. Give such a FILE.")
    config = load_config(config_file)
    folder = data_folder(data_dir, config) if files or import_from else existing_folder(data_dir, config_file)

    @cache
    def load() -> "Recognisers":
        from models.recognition.recognisers import load_recognisers

        return load_recognisers(*config.models_with(device, models))

    taught: list[TaughtClass] = []
    if list_groups:
        heading = f"{'group':<13} {'count':>7}  {'first seen (UTC)':<19}  {'last seen':<19} {'frequency':>14}"
        _show(site.list_groups(folder), f"{heading} {'bandwidth':>10}  taught as", _group_line, as_json)
    elif list_classes:
        _show(site.list_classes(folder), f"examples  {'taught (UTC)':<19}  name", _class_line, as_json)
    elif export:
        names = exchange.export_classes(folder, export, [] if name is None else [name])
        print(f"Wrote {len(names)} class(es) to {export}.", file=sys.stderr)
    elif import_from:
        taught = exchange.import_classes(folder, import_from)
    elif remove:
        site.remove_class(folder, name or "")
        print(f"Removed {name}.", file=sys.stderr)
    else:
        from monitor.schema.emitter_names import checked_emitter
        from monitor.store import Clips
        from monitor.store.filters import parse_band

        name = site.checked_name(name or "")
        band_hz, tie_hz = (parse_band(each) if each else None for each in (band, only_in))
        classes.check_band(tie_hz)
        emitters = [checked_emitter(each) for each in emitter or ()]
        recordings = [(file, config.source_with(str(file), options)[1]) for file in files or ()]
        for file, file_options in recordings:
            open_recording(file, file_options)
        if is_not:
            classes.check_class(folder, name)
            emitters += [_emitter_of(folder, each) for each in emission or ()]
        if recordings:
            from monitor.offline.lessons import Choice, describe, lesson_in

            settings = msgspec.structs.replace(config.settings, allowed=(), rules=(), new_emitter_rules=())
            lesson = lesson_in(recordings, name, Choice(ids or (), label, band_hz, takes_all), load(), settings)
            for file, left_out in lesson.left_out.items():
                if left_out:
                    print(f"Left out of {file} as weaker or unlike the rest (--all takes them):", file=sys.stderr)
                    print(describe(left_out), file=sys.stderr)
            if is_not:
                taught = [classes.exclude_examples(folder, name, lesson.examples)]
            else:
                taught = classes.teach(folder, {name: lesson.examples}, measured=lesson.measured)
        for each in group or ():
            taught = [site.teach_group(folder, name, each)]
            Clips(folder).keep_group(each)
        for each in emitters:
            taught = [(site.exclude_emitter if is_not else site.teach_emitter)(folder, name, each)]
        for each in () if is_not else emission or ():
            taught = [_from_history(folder, name, each, load)]
        if tie_hz or anywhere:
            taught = [site.tie_to_band(folder, name, tie_hz)]
    if taught and as_json:
        _show(taught, "", _class_line, as_json)
    for each_class in [] if as_json else taught:
        print(_outcome(each_class))
