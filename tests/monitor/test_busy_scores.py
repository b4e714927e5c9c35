"""The scores of a busy band, on emissions written out box by box."""

import numpy as np
import pytest

from models.simulation.busy.band import Sent
from monitor.lab.evaluation import busy
from monitor.schema.messages import Alert, Emission, Waveform
from monitor.schema.settings import Settings

ENVELOPE = {"sensor": "test", "run": "test", "seq": 0, "stream_s": 0.0, "time": None, "id": 1}


def sent(transmitter, offset_hz, bandwidth_hz=10, start_s=0, stop_s=1, waveform="fm"):
    return Sent("test", waveform, None, start_s, stop_s, offset_hz, bandwidth_hz, -30, 20, transmitter)


def seen(offset_hz, bandwidth_hz=10, start_s=0, stop_s=1, label="fm", state="end"):
    box = {"start_s": start_s, "stop_s": stop_s, "offset_hz": offset_hz, "bandwidth_hz": bandwidth_hz}
    verdicts = {"waveform": label and Waveform(label, 1, 0, 0, label), "jamming": None}
    return Emission(**ENVELOPE, **box, **verdicts, state=state, center_hz=None, power_dbfs=-30, snr_db=20)


def alert(kind, state="raised"):
    return Alert(**ENVELOPE, kind=kind, state=state, emission=None, message="")


ONE, PAIR = [sent(1, 0)], [sent(1, 0), sent(2, 20)]
TRAIN = [sent(1, 0, 10, 0, 0.2), sent(1, 0, 10, 0.5, 0.7)]
NESTED = [sent(1, 0, 200, waveform="ofdm"), sent(2, 50, 10, 0.4, 0.5)]
CASES = {
    "each in its box": (PAIR, [seen(0), seen(20), seen(10, 40, state="update")], (2, 2, 0, 0, 0)),
    "nothing reported": (PAIR, [], (0, 0, 0, 0, 0)),
    "nothing sent": ([], [seen(0)], (0, 0, 0, 0, 1)),
    "as wide as allowed": (ONE, [seen(0, 25)], (1, 1, 0, 0, 0)),
    "too wide": (ONE, [seen(0, 26)], (0, 0, 0, 0, 0)),
    "off centre": (ONE, [seen(6)], (0, 0, 0, 0, 1)),
    "at another time": (ONE, [seen(0, 10, 1, 2)], (0, 0, 0, 0, 1)),
    "unlabelled": (ONE, [seen(0, label=None)], (1, 0, 0, 0, 0)),
    "mostly misnamed": (ONE, [seen(0, 10, 0, 0.2), seen(0, 10, 0.2, 0.4), seen(0, 10, 0.4, 1, "am")], (1, 0, 0, 0, 0)),
    "briefly misnamed": (ONE, [seen(0, 10, 0, 0.1, "am"), seen(0, 10, 0.1, 1)], (1, 1, 0, 0, 0)),
    "two in one box": (PAIR, [seen(10, 30)], (0, 0, 1, 0, 0)),
    "merged, then apart": (PAIR, [seen(10, 30, 0, 0.5), seen(0, 10, 0.5), seen(20, 10, 0.5)], (2, 2, 1, 0, 0)),
    "a box over two that have their own": (PAIR, [seen(10, 30), seen(0), seen(20)], (2, 2, 0, 0, 1)),
    "two hops in one box": ([sent(1, 0), sent(1, 20)], [seen(10, 30)], (0, 0, 0, 0, 0)),
    "two on one channel": ([sent(1, 0), sent(2, 0.2)], [seen(0)], (2, 2, 0, 0, 0)),
    "halves side by side": (ONE, [seen(-2.5, 5), seen(2.5, 5)], (1, 1, 0, 1, 0)),
    "a train as one": (TRAIN, [seen(0)], (2, 2, 0, 0, 0)),
    "a train as several": (TRAIN, [seen(0, 10, 0, 0.2), seen(0, 10, 0.5, 0.7)], (2, 2, 0, 0, 0)),
    "a packet over a wide signal": (NESTED, [seen(0, 200, label="ofdm"), seen(50, 10, 0.4, 0.5)], (2, 2, 0, 0, 0)),
    "a packet lost in a wide signal": (NESTED, [seen(0, 200, label="ofdm")], (1, 1, 1, 0, 0)),
    "two packets over a wide signal": (
        [*NESTED, sent(2, -50, 10, 0.6, 0.7)],
        [seen(0, 200, label="ofdm"), seen(50, 10, 0.4, 0.5), seen(-50, 10, 0.6, 0.7)],
        (3, 3, 0, 0, 0),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_boxes_are_scored(case):
    truths, emissions, expected = CASES[case]
    counts = busy.score(truths, emissions)
    assert tuple(counts[key] for key in ("apart", "named_apart", "merges", "splits", "stray")) == expected


def test_a_transmitter_is_apart_if_half_of_its_transmissions_are():
    truths = [*TRAIN, *(sent(2, 50, 10, start_s, start_s + 0.1) for start_s in (0, 0.3, 0.6))]
    counts = busy.score(truths, [seen(0, 10, 0, 0.2), seen(50, 10, 0, 0.1)])
    assert (counts["transmitters"], counts["transmitters_apart"], counts["transmissions"]) == (2, 1, 5)


def test_false_alerts_are_counted_when_raised_and_pooled_by_time():
    counts = busy.score(ONE, [alert("unknown"), alert("unknown", "cleared"), alert("jamming"), alert("overload")])
    quiet = busy.score(ONE, [])
    trials = [("a", counts | {"seconds": 1}), ("a", quiet | {"seconds": 3}), ("b", quiet | {"seconds": 4})]
    summary = busy.summarise(trials)
    assert {name: total["false_alerts_per_hour"] for name, total in summary.items()} == {"a": 1800, "b": 0, "all": 900}
    assert [summary["all"][key] for key in ("unknown_alerts", "jamming_alerts", "seconds")] == [1, 1, 8]


def test_a_trial_goes_through_the_engine(recognisers):
    counts = busy.trial(np.random.default_rng(1), "cellular", recognisers, Settings())
    assert counts["seconds"] == pytest.approx(0.1)
    assert 0 < counts["apart"] <= counts["transmissions"]
