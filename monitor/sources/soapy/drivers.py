"""What each SoapySDR driver does that its API does not tell, as read from its source."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Stage:
    """A gain stage, in the driver's units.

    Attributes:
        step: The hardware takes only multiples of this.
        highest: Values over this give no more gain, though the driver offers them.
        is_reduction: A higher value means less gain.
        is_reserve: An amplifier that overloads easily, and so stays off until the other stages are full.
    """

    name: str
    step: float = 1
    highest: float | None = None
    is_reduction: bool = False
    is_reserve: bool = False


@dataclass(frozen=True)
class Driver:
    """The defaults describe a driver that does what the API says.

    Attributes:
        default_gain_db: None for the middle of its range.
        stages: The stages to share an overall gain among, coarsest first, where the driver shares it badly.
        accepts_any_center: It reports a centre that it cannot reach as if it were tuned there.
        lowest_center_hz: It reaches down to here, whatever range it states.
        direct_sampling_hz: The centres that it reaches with its `direct_samp` setting on.
        only_listed_rates: It reports any other rate as set, and runs on at the old one.
        takes_unlisted_rates: Its list of rates leaves out some that work, and it reports the true rate.
        aliases_below_hz: Under this rate, its narrowest filter lets in signals from outside the span.
        filter_share: The width of a fitting filter, as a share of the rate.
        filter_range_hz: The filter widths that it takes, where its own list is incomplete.
        usable_share: The share of the rate that its decimation filters leave flat and free of aliases.
        bias_tee_may_be_absent: It lists a bias tee on boards that have none, and throws when that is written.
        scan_rate_hz: The default rate for a scan: the highest that it keeps up over its usual link.
        hop_s: How long its tuner takes to settle after a retune.
        hop_stream_arguments: Those that give small buffers, so that little is stale after a retune.
    """

    default_gain_db: float | None = None
    stages: tuple[Stage, ...] = ()
    accepts_any_center: bool = False
    lowest_center_hz: float | None = None
    direct_sampling_hz: tuple[float, float] | None = None
    only_listed_rates: bool = False
    takes_unlisted_rates: bool = False
    aliases_below_hz: float = 0.0
    filter_share: float = 1.0
    filter_range_hz: tuple[float, float] | None = None
    usable_share: float = 1.0
    bias_tee_may_be_absent: bool = False
    scan_rate_hz: float | None = None
    hop_s: float | None = None
    hop_stream_arguments: tuple[tuple[str, str], ...] = ()


RTL_SDR = Driver(
    # The R820T and the E4000 both have a step here. The E4000 ignores a gain between its steps.
    default_gain_db=29,
    stages=(Stage("TUNER", step=0.1),),
    accepts_any_center=True,
    direct_sampling_hz=(0, 28.8e6),
    usable_share=0.8,
    scan_rate_hz=2.4e6,
    # As rtl_power allows: 5 ms and 2,048 samples.
    hop_s=0.0059,
    hop_stream_arguments=(("bufflen", "16384"), ("buffers", "120"), ("asyncBuffs", "60")),
)

# By the lower-case name of the driver, or of the driver and its hardware.
DRIVERS = {
    "rtlsdr": RTL_SDR,
    # The RTL-SDR Blog V4 has this tuner, behind an upconverter that the driver may not know of.
    "rtlsdr/r828d": replace(RTL_SDR, lowest_center_hz=500e3),
    "hackrf": Driver(
        default_gain_db=32,
        stages=(Stage("AMP", step=14, is_reserve=True), Stage("LNA", step=8), Stage("VGA", step=2)),
        accepts_any_center=True,
        aliases_below_hz=8e6,
        filter_share=0.75,
        scan_rate_hz=20e6,
        hop_s=0.0008,
    ),
    "airspy": Driver(
        default_gain_db=24,
        stages=(Stage("LNA", highest=14), Stage("MIX", highest=14), Stage("VGA")),
        accepts_any_center=True,
        only_listed_rates=True,
        usable_share=0.8,
        scan_rate_hz=10e6,
    ),
    "airspyhf": Driver(
        default_gain_db=48,
        stages=(Stage("LNA", step=6, is_reserve=True), Stage("RF", step=6)),
        accepts_any_center=True,
        only_listed_rates=True,
        usable_share=0.8,
    ),
    "sdrplay": Driver(stages=(Stage("RFGR", is_reduction=True), Stage("IFGR", is_reduction=True))),
    "uhd": Driver(takes_unlisted_rates=True, usable_share=0.8),
    "bladerf": Driver(usable_share=0.8, bias_tee_may_be_absent=True),
    "plutosdr": Driver(takes_unlisted_rates=True, filter_range_hz=(200e3, 56e6), usable_share=0.8),
    "lime": Driver(usable_share=0.8),
}


def driver_for(arguments: dict[str, str], driver_key: str, hardware_key: str) -> Driver:
    """The device's own keys come first, since they also tell what is behind SoapyRemote."""
    names = (f"{driver_key}/{hardware_key}", driver_key, arguments.get("remote:driver", ""), arguments["driver"])
    return next((DRIVERS[name.lower()] for name in names if name.lower() in DRIVERS), Driver())
