"""Transmitters written from the standards, with random content. Each gives its samples and their rate."""

import binascii

import numpy as np
from scipy import fft, ndimage

from models.simulation.basics import band_noise, oscillator, phasor, smooth
from models.simulation.single_carrier import psk_points, raised_cosine, zadoff_chu

PER_SYMBOL = 8


def bits(value, count):
    """Highest first."""
    return np.array([int(bit) for bit in f"{value:0{count}b}"])


def with_check(data, polynomial):
    """Followed by the remainder of data * x^n."""
    register = np.concatenate((data, np.zeros(len(polynomial) - 1, int)))
    for index in range(len(data)):
        register[index : index + len(polynomial)] ^= polynomial * register[index]
    return np.concatenate((data, register[len(data) :]))


def fsk(levels, rate_hz, deviation_hz, time_bandwidth=None, per_symbol=PER_SYMBOL):
    track = np.repeat(np.asarray(levels, float), per_symbol)
    if time_bandwidth:
        track = ndimage.gaussian_filter1d(track, 0.1325 * per_symbol / time_bandwidth)
    return oscillator(track * deviation_hz / rate_hz / per_symbol), rate_hz * per_symbol


def in_bursts(bursts, gap):
    return np.concatenate([np.pad(burst, (0, gap)) for burst in bursts])


def dibits(word):
    pairs = bits(int(word, 16), 4 * len(word)).reshape(-1, 2)
    return (1 - 2 * pairs[:, 0]) * (1 + 2 * pairs[:, 1])


def payload(rng, count):
    return rng.choice([-3, -1, 1, 3], count)


def four_level(levels, rate_hz, deviation_hz):
    track = raised_cosine(np.concatenate(levels), PER_SYMBOL, 0.2).real * PER_SYMBOL
    return oscillator(track * deviation_hz / 3 / rate_hz / PER_SYMBOL), rate_hz * PER_SYMBOL


def dmr_base(rng):
    slots = [(payload(rng, 66), dibits("DFF57D75DF5D"), payload(rng, 54)) for _ in range(20)]
    return four_level([part for slot in slots for part in slot], 4800, 1944)


def dmr_mobile(rng):
    """Voice in one slot of two, with a sync word in every sixth burst."""
    middles = [dibits("7F7D5DD57DFD") if n % 6 == 2 else payload(rng, 24) for n in range(12)]
    bursts = [four_level((payload(rng, 54), middle, payload(rng, 54)), 4800, 1944)[0] for middle in middles]
    return in_bursts([burst[: 132 * PER_SYMBOL] for burst in bursts], 156 * PER_SYMBOL), 4800 * PER_SYMBOL


def p25(rng):
    return four_level([part for _ in range(4) for part in (dibits("5575F5FF77FF"), payload(rng, 840))], 4800, 1800)


def p25_phase_2(rng):
    levels = np.concatenate([part for _ in range(6) for part in (dibits("575D57F7FF"), payload(rng, 520))])
    return raised_cosine(phasor(np.cumsum(levels) / 8), PER_SYMBOL, 1.0, False), 6000 * PER_SYMBOL


def nxdn(rng):
    frames = [(dibits("CDF59"), rng.choice([-3, 3], 8), payload(rng, 174)) for _ in range(12)]
    return four_level([part for frame in frames for part in frame], 2400, 1050)


def dpmr(rng):
    frames = [(dibits("5FF77D"), payload(rng, 180), dibits("575F77"), payload(rng, 180)) for _ in range(8)]
    return four_level([part for frame in frames for part in frame], 2400, 1050)


def gsm_phone(rng):
    """Three normal bursts with training sequence 2, a frame apart."""
    bursts = []
    for _ in range(3):
        data = rng.integers(2, size=(2, 58))
        sent = np.concatenate(([1, 0, 0, 0], data[0], bits(0x10EE90E, 26), data[1], [0, 0, 0, 1]))
        bursts.append(fsk(1 - 2 * (sent[1:] ^ sent[:-1]), 1625e3 / 6, 1625e3 / 24, 0.3)[0])
    return in_bursts(bursts, 1101 * PER_SYMBOL), 1625e3 / 6 * PER_SYMBOL


def _ble(rng, address, channel, megabits=1):
    length, sent = int(rng.integers(6, 37)), bits(address, 32)[::-1]
    data = np.concatenate((bits(2, 8)[::-1], bits(length, 8)[::-1], rng.integers(2, size=8 * (length + 3))))
    register = 0x40 | channel
    for index in range(len(data)):
        data[index] ^= register & 1
        register = (register ^ 0x88 * (register & 1)) >> 1
    levels = 2 * np.concatenate(([sent[0], 1 - sent[0]] * 4 * megabits, sent, data)) - 1
    return fsk(np.pad(levels, 2), megabits * 1e6, megabits * 250e3, 0.5)


def ble_advertising(rng):
    return _ble(rng, 0x8E89BED6, 37)


def ble_connection(rng):
    return _ble(rng, 0x50654A9B, int(rng.integers(37)), 2)


def zigbee(rng):
    first = bits(0xD9C3522E, 32)
    symbols = [0] * 8 + [7, 10, *rng.integers(16, size=40)]
    chips = np.concatenate([np.roll(first, 4 * (n % 8)) ^ (np.arange(32) % 2 * (n // 8)) for n in symbols]) * 2 - 1
    in_phase, quadrature = (np.outer(chips[k::2], np.sin(np.pi * np.arange(8) / 8)).ravel() for k in (0, 1))
    return np.pad(in_phase, (0, 4)) + 1j * np.pad(quadrature, (4, 0)), 8e6


def adsb(rng):
    sent = with_check(np.concatenate((bits(17, 5), rng.integers(2, size=83))), bits(0x1FFF409, 25))
    chips = np.concatenate((bits(0xA140, 16), np.stack((sent, 1 - sent), axis=1).ravel()))
    return smooth(np.pad(np.repeat(chips, 8), 8), 3).astype(np.complex64), 16e6


def lora(rng, factor=8):
    size = 2**factor
    ramp = np.arange(2 * size) / 2 / size
    up = [(ramp + shift / size) % 1 - 0.5 for shift in (*[0] * 8, 8, 16)]
    data = [(ramp + shift / size) % 1 - 0.5 for shift in rng.integers(size, size=20)]
    return oscillator(np.concatenate((*up, 0.5 - ramp, 0.5 - ramp, 0.5 - ramp[: size // 2], *data)) / 2), 250e3


def ofdm(grid, size, prefixes):
    """Twice oversampled."""
    spectrum = np.zeros((len(grid), 2 * size), complex)
    spectrum[:, np.arange(grid.shape[1]) - grid.shape[1] // 2] = grid
    rows = zip(fft.ifft(spectrum), np.resize(prefixes, len(grid)), strict=True)
    return np.concatenate([np.concatenate((body[len(body) - 2 * prefix :], body)) for body, prefix in rows])


def qpsk(rng, *shape):
    return psk_points(4)[rng.integers(4, size=shape)]


def wifi(rng):
    short = np.zeros(53, complex)
    short[2::4] = np.array([1, -1, 1, -1, -1, 1, 0, -1, -1, 1, 1, 1, 1]) * (1 + 1j) * (13 / 6) ** 0.5
    long = np.concatenate((2 * bits(0x335F9AF, 26) - 1, [0], 2 * bits(0x26A0CAF, 26) - 1))
    grid = np.vstack((short, short, long, long, qpsk(rng, 12, 53) * np.abs(long)))
    return ofdm(grid, 64, [32, 0, 32, 0] + [16] * 12), 40e6


def wifi_b(rng):
    chips = np.outer(rng.choice([-1, 1], 400), [1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1]).ravel()
    return raised_cosine(chips, 4, 0.5), 44e6


LTE_PREFIXES = [20] + [18] * 6


def lte_loaded(rng):
    """3 MHz, with every element at one level, so that only the synchronisation signal shows."""
    grid = qpsk(rng, 84, 181)
    grid[6::70, 59:122] = zadoff_chu(63, 29)
    grid[:, 90] = 0
    return ofdm(grid, 256, LTE_PREFIXES), 2 * 256 * 15e3


def lte_idle(rng):
    """A part of a carrier, away from its middle, that holds only reference signals."""
    symbol, carrier = np.arange(56)[:, None] % 7, np.arange(180)
    is_pilot = ((symbol == 0) & (carrier % 6 == 1)) | ((symbol == 4) & (carrier % 6 == 4))
    return ofdm(qpsk(rng, 56, 180) * is_pilot, 256, LTE_PREFIXES), 2 * 256 * 15e3


def lte_uplink(rng):
    grid = fft.fft(qpsk(rng, 28, 72), norm="ortho")
    grid[3::7] = np.resize(zadoff_chu(71, 23), 72)
    return ofdm(grid, 256, LTE_PREFIXES), 2 * 256 * 15e3


def nr_at_15_khz(rng):
    sequence = [0, 1, 1, 0, 1, 1, 1]
    for n in range(120):
        sequence.append((sequence[n + 4] + sequence[n]) % 2)
    grid = qpsk(rng, 28, 240)
    grid[2] = np.pad(1 - 2 * np.roll(sequence, -43), (56, 57))
    return ofdm(grid, 256, LTE_PREFIXES), 2 * 256 * 15e3


def nr_at_30_khz(rng):
    return ofdm(qpsk(rng, 28, 200), 256, [22] + [18] * 13), 2 * 256 * 30e3


def dab(rng):
    """It spans the null symbol between two frames."""
    grid = np.cumprod(qpsk(rng, 18, 1537), axis=0) * (np.arange(1537) != 768)
    return np.insert(ofdm(grid, 2048, [504]), 2 * 2552 * 6, np.zeros(2 * 2656)), 2 * 2.048e6


def drm(rng):
    """Mode B in 10 kHz."""
    grid = qpsk(rng, 40, 207)
    grid[:, 103 + np.array([0, 16, 48, 64])] = np.append(0, 2**0.5 * phasor(np.array([331, 651, 555]) / 1024))
    return ofdm(grid, 256, [64]), 24000


def rds_bits(rng, name, groups):
    blocks = []
    for number in range(groups):
        # Every other group is of another kind, whose last block is no part of the name.
        place, kind = number // 2 % 4, 2 * (number % 2)
        text = int.from_bytes(name[2 * place :][:2], "big") if kind == 0 else int(rng.integers(1 << 16))
        for word, offset in zip((0xD3C2, kind << 12 | place, 0xE0CD, text), (0x0FC, 0x198, 0x168, 0x1B4), strict=True):
            blocks.append(with_check(bits(word, 16), bits(0x5B9, 11)) ^ bits(offset, 26))
    return np.concatenate(blocks)


def fm_station(rng, name=b"RADIO 1 ", groups=11):
    rate_hz, sent = 24 * 19e3, 2 * (np.cumsum(rds_bits(rng, name, groups)) % 2) - 1
    data = np.outer(sent, np.sin(2 * np.pi * np.arange(384) / 384)).ravel()
    pilot = phasor(np.arange(len(data)) / 24)
    middle, side = (band_noise(rng, len(data), 20e3 / rate_hz).real for _ in range(2))
    multiplex = 28e3 * middle + 10e3 * side * (pilot**2).imag + 6.75e3 * pilot.imag + 4e3 * data * (pilot**3).imag
    return oscillator(multiplex / rate_hz), rate_hz


def hdlc_levels(octets, before):
    """After these bits, in NRZI."""
    data = np.unpackbits(np.frombuffer(octets, np.uint8), bitorder="little")
    check = binascii.crc_hqx(np.packbits(data).tobytes(), 0xFFFF) ^ 0xFFFF
    text = "".join(map(str, np.concatenate((data, bits(check, 16))))).replace("11111", "111110")
    return np.cumprod([2 * int(bit) - 1 for bit in f"{before}01111110{text}011111100000"])


def ais(rng):
    return fsk(hdlc_levels(b"\x04" + rng.bytes(20), "01" * 12), 9600, 2400, 0.4)


def aprs(rng):
    octets = bytes(2 * code for code in b"APRS  0N0CALL") + b"\x61\x03\xf0" + rng.bytes(30)
    tones_hz = np.repeat(np.where(hdlc_levels(octets, "01111110" * 20) > 0, 1200, 2200), 40)
    return oscillator(3000 * oscillator(tones_hz / 48000).real / 48000), 48000


def pocsag(rng):
    words = [with_check(rng.integers(2, size=21), bits(0x769, 11)) for _ in range(16)]
    sent = np.concatenate(([1, 0] * 288, bits(0x7CD215D8, 32), *(np.append(word, word.sum() % 2) for word in words)))
    return fsk(1 - 2 * sent, 1200, 4500, 2.0, 32)


def ft8(rng):
    tones = rng.integers(8, size=79)
    tones[[*range(7), *range(36, 43), *range(72, 79)]] = [3, 1, 4, 0, 6, 5, 2] * 3
    return fsk(tones - 3.5, 6.25, 6.25, 2.0, 32)


def sarsat(rng):
    sent = 2 * np.concatenate(([1] * 15, [0, 0, 0, 1, 0, 1, 1, 1, 1], rng.integers(2, size=120))) - 1
    halves = np.concatenate((np.zeros(128), np.stack((sent, -sent), axis=1).ravel()))
    return np.exp(1.1j * smooth(np.repeat(halves, 24), 4)), 800 * 24


# The protocol, and words of its evidence.
TRANSMITTERS = {
    dmr_base: ("dmr", "sync"),
    dmr_mobile: ("dmr", "sync"),
    p25: ("p25", "phase 1"),
    p25_phase_2: ("p25", "phase 2"),
    nxdn: ("nxdn", "2400 Bd"),
    dpmr: ("dpmr", "sync"),
    gsm_phone: ("gsm", "training"),
    ble_advertising: ("ble", "advertising"),
    ble_connection: ("ble", "2 MBd"),
    zigbee: ("ieee802154", "chip"),
    adsb: ("adsb", "ADS-B"),
    lora: ("lora", "down-chirps, SF8 in 125 kHz"),
    wifi: ("wifi", "training"),
    wifi_b: ("wifi", "Barker"),
    lte_loaded: ("lte", "primary"),
    lte_idle: ("lte", "cell reference"),
    lte_uplink: ("lte", "uplink reference"),
    nr_at_15_khz: ("nr", "primary"),
    nr_at_30_khz: ("nr", "prefix"),
    dab: ("dab", "prefix"),
    drm: ("drm", "mode B"),
    fm_station: ("fm-broadcast", "pilot"),
    ais: ("ais", "check"),
    aprs: ("ax25", "AFSK"),
    pocsag: ("pocsag", "1200 Bd"),
    ft8: ("ft8", "Costas"),
    sarsat: ("sarsat", "frame sync"),
}
