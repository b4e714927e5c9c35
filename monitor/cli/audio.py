"""`bandwatch audio`: the sound of one emission of a recording, as a WAV file."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, get_args

import typer

from models.audio.channel import Mode
from monitor.cli.engine_options import ConfigFile, DataDir, DeviceOverride, Models, NoveltyThreshold, site_folder
from monitor.cli.source_options import FILE_HELP, option_hz, with_file_options
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.signals import stop_requests
from monitor.core.text import printable
from monitor.core.units import Quantity, format_hz
from monitor.schema.messages import Emission, Message
from monitor.sources import SourceOptions, open_recording

_MODES: dict[str, Mode] = {mode: mode for mode in get_args(Mode)}
_MOST_DEEMPHASIS_US = 2000
# An offset of a few hertz is as likely as any other.
_OFFSET = Quantity(least_hz=0, most_mhz=0)


@with_file_options
def audio(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=FILE_HELP)],
    options: SourceOptions,
    emission_id: Annotated[int, typer.Option("--id", metavar="N", help="The emission's id in `analyze`.")],
    out: Annotated[Path, typer.Option(metavar="OUT.wav", help="Where to write it: mono, 16 bits, 48 kHz.")],
    mode: Annotated[
        str | None, typer.Option(metavar="|".join(_MODES), help="[default: chosen from its label and its spectrum]")
    ] = None,
    carrier: Annotated[
        str | None,
        typer.Option(metavar="HZ", help="Tune the dial here: a frequency, or an offset if the centre is unknown."),
    ] = None,
    deemphasis: Annotated[
        float | None,
        typer.Option(metavar="MICROSECONDS", help="For FM; 0 turns it off. [default: 50 for wfm, 750 for nfm]"),
    ] = None,
    data_dir: DataDir = None,
    config_file: ConfigFile = None,
    device: DeviceOverride = None,
    models: Models = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """Write the sound of one emission of a recording as WAV."""
    from monitor.core.outputs import refuse_existing

    if mode is not None and mode.lower() not in _MODES:
        raise InputError(f"--mode {mode!r} is not a mode. Give one of {', '.join(_MODES)}.")
    if deemphasis is not None and not (deemphasis == 0 or 1 <= deemphasis <= _MOST_DEEMPHASIS_US):
        raise InputError(f"--deemphasis is in microseconds, from 1 to {_MOST_DEEMPHASIS_US}, such as 75. 0 is none.")
    if out.suffix.lower() != ".wav":
        raise InputError(f"--out writes WAV. Give a name that ends in .wav, not {out.name}.")
    config = load_config(config_file)
    settings = config.settings_with(None, novelty_threshold)
    source, options = str(file.absolute()), config.source_with(str(file), options)[1]
    refuse_existing(out)
    with stop_requests() as stopped:
        with stopped.at_once():
            recording = open_recording(file, options)
        is_tuned = recording.info.center_hz is not None
        dial_hz = option_hz("--carrier", carrier) if is_tuned else option_hz("--carrier", carrier, _OFFSET)

        from monitor.audio.receiver import Choices
        from monitor.audio.wav import write_sound
        from monitor.feed import open_feed
        from monitor.offline import analyze_stream, load_recognisers
        from monitor.site import Site

        recognisers = load_recognisers(*config.models_with(device, models))
        site = Site(site_folder(data_dir, config_file, config), read_only=True)
        with open_feed(source, options) as feed:
            items = itertools.takewhile(lambda _: not stopped(), feed)
            messages = analyze_stream(items, feed.info, recognisers, settings, site=site, upcoming=feed.upcoming)
            emission = _ended(messages, emission_id)
        if stopped():
            return
        if emission is None:
            raise InputError(f"{file} has no emission {emission_id}. `bandwatch analyze` lists the ids.")
        middle_hz = emission.offset_hz if emission.center_hz is None else emission.center_hz
        choices = Choices(
            _MODES[mode.lower()] if mode else None,
            None if dial_hz is None else _near(dial_hz, middle_hz, emission),
            None if deemphasis is None else deemphasis * 1e-6,
        )
        channel, length_s = write_sound(out, recording, emission, choices, stopped)
    dial = format_hz(round(middle_hz + channel.dial_hz), 12)
    print(printable(f"{out}: {length_s:.3f} s of emission {emission_id}, {channel.mode} at {dial}"))


def _ended(messages: Iterable[Message], emission_id: int) -> Emission | None:
    """The analysis goes no further than the end of that emission."""
    emissions = (each for each in messages if isinstance(each, Emission))
    return next((each for each in emissions if each.id == emission_id and each.state == "end"), None)


def _near(dial_hz: float, middle_hz: float, emission: Emission) -> float:
    from models.audio.tuning import EXCERPT_WIDTH_HZ

    if abs(dial_hz - middle_hz) > (emission.bandwidth_hz + EXCERPT_WIDTH_HZ) / 2:
        raise InputError(
            f"--carrier {format_hz(dial_hz)} is far from emission {emission.id}, which is at "
            f"{format_hz(round(middle_hz))}. Give a frequency in or beside its band."
        )
    return dial_hz - middle_hz
