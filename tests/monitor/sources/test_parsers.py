"""Whatever a header or a name holds, opening it ends in a recording or an InputError."""

import contextlib
import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.core.errors import InputError
from monitor.core.units import format_hz, parse_hz
from monitor.formats.names import read_name
from monitor.sources import open_recording
from monitor.sources.playback import play
from tests.monitor.sources.forms import Form, forms, sigmf_meta
from tests.monitor.sources.signals import cs16, tone

FORMS = forms(tone(1200))
SEEDED = settings(derandomize=True, max_examples=200, deadline=None, database=None)
EXTREMES = [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\1\0\0\0", b"data", b"fmt ", b"7777", b"-1e9"]
ODD_VALUES = [None, True, -1, 0, 1, 3, 0.5, 999, 2**62, 2**70, 1e308, "", "NaN", "cu8", "..", "\0", [], {}]
ODD_VALUES += ["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z", "\ud800", "x" * 300]


def opens_whole_or_is_refused(path, options=None):
    try:
        recording = open_recording(path, options)
    except InputError as error:
        assert "\n" not in str(error)
        return False
    assert np.isfinite(recording.read(0, 10**6)).all()
    assert sum(len(block.samples) for block in play(recording, 10**6, start_s=0, loop=False)) == recording.samples
    return True


@pytest.mark.parametrize(
    "name",
    [
        "wav auxi",
        "wav rf64",
        "wav kiwi",
        "wav extensible",
        "sdriq 24",
        "sigmf headers",
        "sigmf archive",
        "npy rows",
        "mat",
        "mat compressed",
        "gzip",
        "xz wav",
        "zstd frames",
    ],
)
def test_damaged_headers(name, tmp_path):
    form, rng = FORMS[name], random.Random(name)
    path = form.save(tmp_path)
    outcomes = set()
    for _ in range(200):
        content = bytearray(form.content)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(rng.choice([130, min(400, len(content)), len(content)]))
            patch = rng.choice([rng.randbytes(1), rng.choice(EXTREMES)])
            content[at : at + len(patch)] = patch
        path.write_bytes(content[: rng.choice([None, None, None, rng.randrange(len(content))])])
        outcomes.add(opens_whole_or_is_refused(path, form.options))
    assert False in outcomes


def test_odd_values_in_every_sigmf_field(tmp_path):
    rng = random.Random(0)
    path = Form("a.sigmf-meta", b"", beside=("a.sigmf-data", cs16(tone(1000)))).save(tmp_path)
    fields = {
        "global": ["datatype", "sample_rate", "num_channels", "offset", "trailing_bytes", "dataset", "metadata_only"],
        "capture": ["sample_start", "frequency", "datetime", "global_index", "header_bytes"],
    }
    outcomes = set()
    for _ in range(600):
        meta = json.loads(sigmf_meta(captures=[{}, {"sample_start": 500}]))
        for _ in range(rng.randint(1, 2)):
            kind = rng.choice(list(fields))
            holder = meta["global"] if kind == "global" else rng.choice(meta["captures"])
            holder["core:" + rng.choice(fields[kind])] = rng.choice(ODD_VALUES)
        path.write_text(json.dumps(meta))
        outcomes.add(opens_whole_or_is_refused(path))
    assert outcomes == {True, False}


@SEEDED
@given(
    st.sampled_from([form.name for form in FORMS.values()]),
    st.integers(0, 60),
    st.integers(0, 9),
    st.text("0123456789._-kMGHzZé ٣ſ", max_size=24),
)
def test_damaged_names(name, at, removed, inserted):
    facts = read_name(name[:at] + inserted + name[at + removed :])
    assert all(value is None or 0 <= value < float("inf") for value in (facts.sample_rate_hz, facts.center_hz))


@SEEDED
@given(st.text("0123456789.eE+-kMGHz, nainf", max_size=12))
def test_any_text_is_a_finite_frequency_or_refused(text):
    with contextlib.suppress(InputError):
        assert np.isfinite(parse_hz(text))


@SEEDED
@given(st.integers(-(10**11), 10**11))
def test_a_formatted_frequency_reads_back(value_hz):
    assert parse_hz(format_hz(value_hz, digits=12)) == value_hz


@pytest.mark.parametrize(
    "text", ["433920000", "4.3392e8", "433.92M", "433.92 MHz", " 433920 khz", "0.43392G", "433.92\u00a0MS/s"]
)
def test_frequencies_as_typed(text):
    assert parse_hz(text) == 433_920_000


def test_a_comma_is_not_guessed_at():
    with pytest.raises(InputError, match="Use a point"):
        parse_hz("1,234 MHz")


def test_frequencies_as_shown():
    assert [format_hz(433.92e6), format_hz(-50e3), format_hz(999_999, 3)] == ["433.92 MHz", "-50 kHz", "1 MHz"]
