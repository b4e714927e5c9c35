import json

import msgspec
import numpy as np
import pytest

from models.dsp.bands import occupied_band
from models.simulation.basics import band_noise, resample, tone, unit, white
from monitor.core.stream import Block, StreamInfo
from monitor.feed import SourceOptions, open_feed
from monitor.measure import budget, measurer
from monitor.offline import analyze_samples, analyze_stream, ended
from tests import signals
from tests.models.measure import standards
from tests.signals import Air


def band(rate_hz, duration_s, *sent, snr_db=25):
    """Each of `sent` is a signal with its rate, when it starts, and its offset."""
    rng = np.random.default_rng(0)
    samples = white(rng, round(rate_hz * duration_s))
    for (x, own_rate_hz), start_s, offset_hz in sent:
        width = np.ptp(occupied_band(x)) * own_rate_hz / rate_hz
        x = unit(resample(x.astype(np.complex64), round(len(x) * rate_hz / own_rate_hz)))
        samples[round(start_s * rate_hz) :][: len(x)] += (
            x * tone(rng, len(x), offset_hz / rate_hz) * (10 ** (snr_db / 10) * width) ** 0.5
        )
    return 0.003 * samples


def strongest(messages):
    return max(ended(messages), key=lambda each: each.power_dbfs)


@pytest.fixture
def looks(monkeypatch):
    """The excerpts that were measured."""
    taken, measure = [], measurer.measure_excerpt
    monkeypatch.setattr(
        measurer, "measure_excerpt", lambda excerpt, label: taken.append(excerpt) or measure(excerpt, label)
    )
    return taken


def test_one_packet_in_a_short_file_ends_with_its_protocol(recognisers):
    samples = band(8e6, 0.003, (standards.ble_advertising(np.random.default_rng(0)), 0.001, 1.5e6))
    packet = strongest(analyze_samples(samples, 8e6, recognisers))
    assert (packet.protocol, packet.parameters["symbol_rate_hz"]) == ("ble", 1e6)
    assert packet.protocol_evidence == "1 MBd GFSK, BLE advertising access address"


def test_a_station_is_named_while_it_is_on_whatever_the_size_of_the_blocks(recognisers):
    samples = band(1e6, 2.0, (standards.fm_station(np.random.default_rng(0), groups=20), 0.2, -200e3))
    runs = []
    for size in (len(samples), 50_001):
        blocks = [Block(samples[at : at + size], 1e6, at / 1e6) for at in range(0, len(samples), size)]
        messages = analyze_stream(blocks, StreamInfo("band", "cf32", 1e6), recognisers)
        runs.append([msgspec.structs.replace(each, run="") for each in messages])
    assert runs[0] == runs[1]
    updates = [each for each in runs[0] if getattr(each, "state", None) == "update"]
    assert any((each.protocol, each.station) == ("fm-broadcast", "RADIO 1") for each in updates)
    assert strongest(runs[0]).station == "RADIO 1"


def test_a_steady_signal_is_measured_once(recognisers, looks):
    signal = standards.fsk(np.random.default_rng(0).choice([-1, 1], 150_000), 50e3, 25e3, 0.5)
    steady = strongest(analyze_samples(band(400e3, 3.5, (signal, 0.3, 80e3)), 400e3, recognisers))
    assert steady.parameters["symbol_rate_hz"] == pytest.approx(50e3, rel=1e-3)
    assert len(looks) == 1


def test_later_bursts_inherit_and_a_jammer_in_their_place_does_not(recognisers, looks, monkeypatch):
    monkeypatch.setattr(budget, "_AMPLE_SHARE", 1.0)
    rng = np.random.default_rng(0)
    bursts = [(standards.dmr_base(rng), 0.5 + 1.2 * number, 20e3) for number in range(5)]
    jammer = ((band_noise(rng, 23040, 0.2), 38400), 6.5, 20e3)
    *calls, last = ended(analyze_samples(band(96e3, 7.6, *bursts, jammer), 96e3, recognisers))
    assert [each.protocol for each in calls] == ["dmr"] * 5
    assert (last.protocol, last.parameters) == (None, {})
    assert len(looks) == 3


def test_a_victim_does_not_get_the_parameters_of_its_jammer(recognisers):
    air = Air(2, 500e3)
    air.add(signals.psk(air.rng, air.count(1.9), air.rate, 5e3), 0.1, 50e3, power_dbfs=-35)
    air.add(signals.sweep(air.count(1.7), air.rate, 60e3, 1e-3), 0.3, 50e3, power_dbfs=-15)
    victim, jammer = sorted(ended(analyze_samples(air.samples, air.rate, recognisers)), key=lambda each: each.start_s)
    assert jammer.parameters["sweep_period_s"] == pytest.approx(1e-3, rel=0.01)
    assert victim.parameters.keys() <= {"symbol_rate_hz", "levels"}


def test_two_makes_that_look_alike_are_each_measured(recognisers, monkeypatch):
    monkeypatch.setattr(budget, "_AMPLE_SHARE", 1.0)
    rng, rates_hz = np.random.default_rng(0), [4000, 4400, 4400, 4000, 4000, 4400]
    bursts = [
        (standards.fsk(rng.choice([-1, 1], 600), rate_hz, 3000, 0.5), 0.5 + 0.8 * number, 20e3)
        for number, rate_hz in enumerate(rates_hz)
    ]
    emissions = ended(analyze_samples(band(96e3, 5.4, *bursts), 96e3, recognisers))
    assert [each.parameters["symbol_rate_hz"] for each in emissions] == pytest.approx(rates_hz, rel=0.002)


def test_a_spent_budget_goes_to_the_strongest(recognisers, looks, monkeypatch):
    monkeypatch.setattr(measurer, "MEASURING_CAPACITY", 1000)
    rng = np.random.default_rng(0)
    weak, strong = ((standards.fsk(rng.choice([-1, 1], 3000), 20e3, 10e3, 0.5), 0.1, hz) for hz in (-100e3, 100e3))
    samples = band(400e3, 0.3, weak) + 3 * band(400e3, 0.3, strong) - 3 * band(400e3, 0.3)
    emissions = ended(analyze_samples(samples, 400e3, recognisers))
    assert {each.offset_hz > 0: bool(each.parameters) for each in emissions} == {False: False, True: True}
    assert len(looks) == 1


@pytest.mark.parametrize(
    "name",
    [
        "fsk_ble.cf32",
        "fsk_802154_oqpsk.cf32",
        "fsk_nxdn96.wav",
        "fsk_navtex_mondolfo_mono.wav",
        "fsk_wspr_mono.wav",
        "band_ism915_meters_a.cu8",
        "gsm_bcch_941m_500k.cf32",
        "lfm_lora_bw250_sf9.cf32",
        "lte_tdd_ue_pucch_usrp.cs16",
        "ofdm_5gnr_n78_ssb.cf32",
        "ofdm_lte_srs_1m92.cf32",
        "ofdm_wifi_n_26m_radiated.cs16",
        "ook_adsb_dump1090.cu8",
        "sc_p25_cqpsk_control.cu8",
        "sc_sarsat_relay_0001.cf32",
    ],
)
def test_real_recordings_get_their_protocol_and_no_other(name, field_dir, recognisers):
    entries = [entry for manifest in field_dir.glob("*.json") for entry in json.loads(manifest.read_text())]
    entry = next(each for each in entries if each["file"] == name)
    options = SourceOptions(sample_rate_hz=None if entry["format"] == "wav" else entry["sample_rate_hz"])
    with open_feed(str(field_dir / "recordings" / name), options) as feed:
        emissions = ended(analyze_stream(feed, feed.info, recognisers))
    assert {each.protocol for each in emissions} - {None} == {entry["protocol"]}
