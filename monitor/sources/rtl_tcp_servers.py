"""What each kind of rtl_tcp server does that its protocol does not tell, as read from its source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Server:
    """The defaults describe a server of which nothing is known.

    Attributes:
        gain_range_db: A gain beyond these is taken as the nearer one.
        center_range_hz: What its tuner reaches. Other programs pass for the same tuner, so only a scan is held to it.
        filters_hz: It picks the widest of these that is no wider than the rate, or else the narrowest.
        usable_share: The share of the rate that its decimation filters leave flat and free of aliases.
        may_send_cs16: It can be started with 16-bit samples.
    """

    gain_range_db: tuple[float, float] | None = None
    center_range_hz: tuple[float, float] | None = None
    filters_hz: tuple[float, ...] = ()
    usable_share: float = 1.0
    may_send_cs16: bool = False

    def filter_hz(self, rate_hz: float) -> float | None:
        return max((each for each in self.filters_hz if each <= rate_hz), default=min(self.filters_hz, default=None))


RSP_TCP = Server((0, 49.6), (1e3, 2e9), (200e3, 300e3, 600e3, 1.536e6, 5e6, 6e6, 7e6, 8e6), may_send_cs16=True)

# By the two numbers of the greeting: the kind of tuner, and how many gains it has.
SERVERS = {
    (1, 14): Server((-1, 42), (52e6, 2200e6), usable_share=0.8),  # E4000
    (2, 5): Server((-9.9, 19.2), (22e6, 1100e6), usable_share=0.8),  # FC0012
    (3, 23): Server((-9.9, 19.7), (22e6, 1100e6), usable_share=0.8),  # FC0013
    (5, 29): Server((0, 49.6), (24e6, 1766e6), usable_share=0.8),  # R820T
    (6, 29): Server((0, 49.6), (500e3, 1766e6), usable_share=0.8),  # R828D, as in the RTL-SDR Blog V4
    (5, 28): RSP_TCP,
}
