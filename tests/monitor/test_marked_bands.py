"""Bands that are marked in the window: their file, and what they do to a running engine."""

import numpy as np
import pytest

from monitor.config import marked
from monitor.config.marked import MarkedBand, MarkedSettings
from monitor.core.errors import InputError
from monitor.core.stream import Block, StreamInfo
from monitor.engine import Engine
from monitor.schema.messages import Alert, Emission
from monitor.schema.settings import GNSS_BANDS_HZ, Selector, Settings
from tests.signals import Air

CENTER_HZ, RATE_HZ = 868e6, 125e3
BAND_HZ = (868.02e6, 868.04e6)


def test_marked_bands_add_to_the_configuration_and_can_be_removed(tmp_path):
    configured = Settings(ignored=(Selector(offsets_hz=(-1e3, 1e3)),))
    settings = MarkedSettings(configured, tmp_path / "new")
    bands = [MarkedBand(treatment, BAND_HZ, "pager") for treatment in ("protect", "allow", "ignore")]
    for band in bands * 2:
        marked.add(tmp_path / "new", band)
    now, selector = settings.current(), Selector(name="pager", band_hz=BAND_HZ)
    assert now.protected_bands_hz == (*GNSS_BANDS_HZ, BAND_HZ)
    assert (now.allowed, now.ignored) == ((selector,), (*configured.ignored, selector))
    for band in bands:
        marked.remove(tmp_path / "new", band)
    assert settings.current() == configured


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "damaged"),
        ('{"version": 1, "bands": [{"treatment": "ignore", "band_hz": [2, 1]}]}', "lower edge"),
        ('{"version": 2}', "newer"),
    ],
)
def test_a_bad_file_is_refused_at_the_start_outlived_later_and_never_replaced(tmp_path, caplog, content, cause):
    marked.add(tmp_path, MarkedBand("protect", BAND_HZ))
    running = MarkedSettings(Settings(), tmp_path)
    assert "protect 868.02 MHz to 868.04 MHz" in caplog.text
    (tmp_path / marked.FILE_NAME).write_text(content)
    assert BAND_HZ in running.current().protected_bands_hz and BAND_HZ in running.current().protected_bands_hz
    assert caplog.text.count("stay as they were") == 1
    with pytest.raises(InputError, match=cause):
        MarkedSettings(Settings(), tmp_path)
    with pytest.raises(InputError, match=cause):
        marked.add(tmp_path, MarkedBand("allow", BAND_HZ))
    assert (tmp_path / marked.FILE_NAME).read_text() == content


def test_each_treatment_and_its_undoing_take_effect_on_a_tone_that_is_already_on(recognisers, tmp_path):
    air = Air(1, RATE_HZ)
    air.add(np.ones(len(air.samples)), 0, 30e3, power_dbfs=-25)
    settings, seconds = MarkedSettings(Settings(), tmp_path), iter(range(100))
    engine = Engine(recognisers, settings.current(), StreamInfo("air", "cf32", RATE_HZ, CENTER_HZ))

    def hear(kind, length_s):
        engine.amend(settings.current())
        blocks = [Block(air.samples, RATE_HZ, next(seconds), CENTER_HZ) for _ in range(length_s)]
        return [each.state for block in blocks for each in engine.feed(block) if isinstance(each, kind)]

    protect, allow, ignore = (MarkedBand(treatment, BAND_HZ) for treatment in ("protect", "allow", "ignore"))
    assert hear(Alert, 1) == []
    for change, band in ((marked.remove, protect), (marked.add, allow)):
        marked.add(tmp_path, protect)
        assert hear(Alert, 1) == ["raised"]
        change(tmp_path, band)
        assert hear(Alert, 11 if band is protect else 35) == ["cleared"]
    marked.add(tmp_path, ignore)
    assert hear(Emission, 2) == ["end"]
    marked.remove(tmp_path, ignore)
    assert hear(Emission, 1)[0] == "start"
