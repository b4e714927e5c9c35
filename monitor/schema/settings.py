"""What a user can set about the engine's decisions."""

import socket
from dataclasses import dataclass

import msgspec

from monitor.schema.messages import Position

Band = tuple[float, float]

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5580"
SILENT_S = 10.0
"""After so long without a message a sensor is silent. It sends a status each second, also while its radio is away."""

# Lower L band (L5, E5, B2), L2 and GLONASS G2, E6 and B3, and upper L band (B1, L1, E1, G1).
GNSS_BANDS_HZ: tuple[Band, ...] = ((1164e6, 1215e6), (1215e6, 1254e6), (1260e6, 1300e6), (1559e6, 1610e6))


class Selector(msgspec.Struct, frozen=True, kw_only=True):
    """The emissions that meet every condition that is set.

    Attributes:
        name: What messages call it.
        band_hz: Radio frequencies, so it selects nothing while the tuning is unknown.
        offsets_hz: A band relative to the tuning.
        labels: Any of these: waveforms, jammer shapes, taught names or groups, in any case.
        protocols, emitters: Any of these, as messages spell them.
        min_power_dbm, max_power_dbm: They select nothing unless the receiver is calibrated.
    """

    name: str = ""
    band_hz: Band | None = None
    offsets_hz: Band | None = None
    labels: tuple[str, ...] = ()
    protocols: tuple[str, ...] = ()
    emitters: tuple[str, ...] = ()
    min_power_dbm: float | None = None
    max_power_dbm: float | None = None
    min_power_dbfs: float | None = None
    max_power_dbfs: float | None = None
    min_snr_db: float | None = None
    min_duration_s: float | None = None
    max_duration_s: float | None = None
    min_bandwidth_hz: float | None = None
    max_bandwidth_hz: float | None = None


class NewEmitterRule(Selector, frozen=True, kw_only=True):
    """Raises `new-emitter` for what it selects, once its band has been observed for `learn_s`."""

    learn_s: float


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """
    Attributes:
        sensor: The name that each message carries.
        position: Where the sensor is, for each status.
        novelty_threshold: A label becomes `unknown` above this novelty. Lower says unknown more readily.
        protected_bands_hz: Where a strong signal counts as jamming, unless it is a link outside the GNSS bands.
        ignored: Spurs, which are not published.
        allowed: Signals that are published, and raise no alert.
        rules: Each raises `rule` alerts for what it selects.
        baseline: Whether to keep the noise floor from run to run. None does so where the gain is known and fixed.
        every_window: Also run HAFRNet on every 1024 samples of the whole span, and count its labels in each status.
    """

    sensor: str = msgspec.field(default_factory=socket.gethostname)
    position: Position | None = None
    novelty_threshold: float = 0.99
    protected_bands_hz: tuple[Band, ...] = GNSS_BANDS_HZ
    ignored: tuple[Selector, ...] = ()
    allowed: tuple[Selector, ...] = ()
    rules: tuple[Selector, ...] = ()
    new_emitter_rules: tuple[NewEmitterRule, ...] = ()
    baseline: bool | None = None
    every_window: bool = False


@dataclass(frozen=True)
class Storage:
    """The quotas of the data folder, in millions of bytes. None leaves one as the folder has it."""

    history_mb: float | None = None
    clips_mb: float | None = None


class Notify(msgspec.Struct, frozen=True, kw_only=True):
    """A service that gets alerts.

    Attributes:
        url: Apprise's. It is a secret.
        kinds: Only alerts of these. Empty means all.
        cleared: Also tell when one clears.
        limit, per_s: So many notifications may go at once, and so many more in each such time.
    """

    url: str
    kinds: tuple[str, ...] = ()
    cleared: bool = False
    limit: int = 20
    per_s: float = 600.0


class HubSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `bandwatch hub`. `sources`, `database` and `token` may hold secrets."""

    sources: tuple[str, ...] = ()
    database: str | None = None
    bind: str = "127.0.0.1"
    port: int = 8580
    token: str | None = None
    silent_s: float = SILENT_S
    keep_days: float | None = None


class Launch(msgspec.Struct, frozen=True, kw_only=True):
    """How to set up a sensor. `publish` is the endpoint for scripts. Without a `data_dir` it stores nothing."""

    settings: Settings = msgspec.field(default_factory=Settings)
    device: str = "auto"
    models: str | None = None
    publish: str | None = None
    data_dir: str | None = None
    storage: Storage | None = None
    metrics_port: int | None = None
    notify: tuple[Notify, ...] = ()
    mqtt: str | None = None
