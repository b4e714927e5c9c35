"""The options of every command that opens a source.

    @with_source_options
    def run(source: str, options: SourceOptions, loop: bool = False) -> None: ...

The decorator replaces the parameter `options` by --rate, --center, --format and the radio's settings.
`with_file_options` adds only those that apply to recordings.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, overload

import typer

from monitor.core.errors import InputError
from monitor.core.units import FREQUENCY, RATE, WIDTH, Quantity, typed_hz
from monitor.schema.options import SourceOptions, parse_gain
from monitor.schema.scan import Band, parse_ranges

SOURCE_HELP = "A recording, demo, - (standard input), soapy:driver=rtlsdr, rtl_tcp://HOST:PORT or zmq://HOST:PORT."
FILE_HELP = "A recording: SigMF, WAV, .sdriq, .npy, .mat or raw IQ, also compressed with gzip, xz or zstd."

Rate = Annotated[str | None, typer.Option("--rate", metavar="HZ", help="Sample rate, such as 2.4M.")]
Center = Annotated[str | None, typer.Option("--center", metavar="HZ", help="Centre frequency, such as 433.92M.")]
Scan = Annotated[
    list[str] | None,
    typer.Option("--scan", metavar="LOW:HIGH,...", help="Scan these ranges, such as 400M:470M, in place of --center."),
]
Dwell = Annotated[
    float | None,
    typer.Option("--dwell", metavar="SECONDS", help="The length of a scan's quick visit to each hop [default: 0.003]."),
]
Format = Annotated[
    str | None, typer.Option("--format", metavar="NAME", help="cu8, cs8, cs16, sc16q11, cf32 or a SigMF datatype.")
]
SwapIq = Annotated[
    bool | None,
    typer.Option(
        "--swap-iq/--no-swap-iq", help="Exchange I and Q, where the spectrum is mirrored.", show_default=False
    ),
]
ConverterOffset = Annotated[
    str | None,
    typer.Option(
        "--converter-offset",
        metavar="HZ",
        help="Added to the radio's tuning to give the frequency at the antenna, such as -125M or 9.75G.",
    ),
]
DbmOffset = Annotated[
    float | None, typer.Option("--dbm-offset", metavar="DB", help="What to add to dBFS, at this gain, to get dBm.")
]
Channel = Annotated[int | None, typer.Option("--channel", metavar="N", help="Which channel to read, from 0.")]
Gain = Annotated[
    str | None, typer.Option("--gain", metavar="DB", help="Gain in dB, auto, or by stage, such as LNA=24,VGA=20.")
]
Antenna = Annotated[str | None, typer.Option("--antenna", metavar="NAME", help="The radio's antenna port.")]
Bandwidth = Annotated[
    str | None,
    typer.Option("--bandwidth", metavar="HZ", help="Width of the radio's filter, and of the span that is analysed."),
]
Ppm = Annotated[float | None, typer.Option("--ppm", metavar="PPM", help="Correction for the radio's oscillator.")]
BiasTee = Annotated[
    bool | None, typer.Option("--bias-tee/--no-bias-tee", help="Put DC power on the antenna port.", show_default=False)
]
Setting = Annotated[
    list[str] | None, typer.Option("--setting", metavar="KEY=VALUE", help="A SoapySDR driver setting. Repeatable.")
]
Settle = Annotated[
    float | None,
    typer.Option("--settle", metavar="SECONDS", help="Discarded after a retune [default: 0.05; rtl_tcp: 0.6]."),
]
Stall = Annotated[
    float | None,
    typer.Option("--stall", metavar="SECONDS", help="Silence after which a live source counts as lost [default: 3]."),
]

_FILE_OPTIONS = ("rate", "center", "format", "channel", "swap_iq", "converter_offset", "dbm_offset")


def source_options(
    rate: Rate = None,
    center: Center = None,
    scan: Scan = None,
    dwell: Dwell = None,
    format: Format = None,
    swap_iq: SwapIq = None,
    converter_offset: ConverterOffset = None,
    dbm_offset: DbmOffset = None,
    gain: Gain = None,
    channel: Channel = None,
    antenna: Antenna = None,
    bandwidth: Bandwidth = None,
    ppm: Ppm = None,
    bias_tee: BiasTee = None,
    setting: Setting = None,
    settle: Settle = None,
    stall: Stall = None,
) -> SourceOptions:
    """Turn options as typed into checked SourceOptions."""
    overall_gain, stage_gains_db = parse_gain(gain) if gain is not None else (None, None)
    options = SourceOptions(
        sample_rate_hz=option_hz("--rate", rate, RATE),
        center_hz=option_hz("--center", center),
        scan_hz=_ranges(",".join(scan)) if scan else None,
        dwell_s=dwell,
        format=format,
        swap_iq=swap_iq,
        converter_offset_hz=option_hz("--converter-offset", converter_offset),
        dbm_offset_db=dbm_offset,
        gain=overall_gain,
        stage_gains_db=stage_gains_db,
        channel=channel,
        antenna=antenna,
        bandwidth_hz=option_hz("--bandwidth", bandwidth, WIDTH),
        ppm=ppm,
        bias_tee=bias_tee,
        driver_settings=_driver_settings(setting) if setting else None,
        settle_s=settle,
        stall_s=stall,
    )
    options.check()
    return options


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    return _with_options(command, tuple(inspect.signature(source_options).parameters))


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    return _with_options(command, _FILE_OPTIONS)


@overload
def option_hz(option: str, text: str, quantity: Quantity = FREQUENCY) -> float: ...
@overload
def option_hz(option: str, text: None, quantity: Quantity = FREQUENCY) -> None: ...
def option_hz(option: str, text: str | None, quantity: Quantity = FREQUENCY) -> float | None:
    """The frequency that was typed for an option. An error names the option."""
    try:
        return None if text is None else typed_hz(text, quantity)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def _ranges(text: str) -> tuple[Band, ...]:
    try:
        return parse_ranges(text)
    except InputError as error:
        raise InputError(f"--scan: {error}") from None


def _driver_settings(texts: list[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not key:
            raise InputError(f"--setting {text!r} is not KEY=VALUE. Write it like direct_samp=2.")
        if key in settings:
            raise InputError(f"--setting gives {key} twice. Give each key once.")
        settings[key] = value
    return settings


def _with_options(command: Callable[..., None], names: tuple[str, ...]) -> Callable[..., None]:
    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = source_options(**{name: arguments.pop(name) for name in names})
        command(**arguments, options=options)

    own = inspect.signature(command, eval_str=True).parameters
    added = inspect.signature(source_options).parameters
    parameters = [own[name] for name in own if name != "options"] + [added[name] for name in names]
    # Typer reads a command's options from its signature and annotations.
    signature = inspect.Signature([each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters])
    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper
