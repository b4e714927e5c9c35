import numpy as np
import pytest
import sigmf

from models.simulation.busy import FAMILIES


@pytest.mark.parametrize(("option", "center_hz"), [("", None), ("--center 10.1M", 10.1e6)])
def test_a_busy_scene_is_written_with_its_truth(bandwatch, tmp_path, option, center_hz):
    assert bandwatch(f"simulate band --scene hf --seed 4 {option}")[0] == 0
    scene, written = FAMILIES["hf"](np.random.default_rng(4)), sigmf.sigmffile.fromfile(str(tmp_path / "band"))
    written.validate()
    assert np.array_equal(written.read_samples(), scene.samples)
    assert written.get_global_field("core:sample_rate") == scene.sample_rate_hz
    center_hz = center_hz or scene.center_hz
    assert written.get_captures()[0]["core:frequency"] == center_hz
    for truth, annotation in zip(scene.truths, written.get_annotations(), strict=True):
        assert (annotation["core:label"], annotation["bandwatch:transmitter"]) == (truth.waveform, truth.transmitter)
        assert annotation["core:sample_start"] == round(truth.start_s * scene.sample_rate_hz)
        low_hz = center_hz + truth.offset_hz - truth.bandwidth_hz / 2
        assert annotation["core:freq_lower_edge"] == pytest.approx(low_hz, abs=0.1)


@pytest.mark.parametrize(
    ("options", "cause"), [("--scene fog", ", ".join(FAMILIES)), ("--scene hf --rate 2M --snr 0", "--rate, --snr")]
)
def test_what_a_busy_scene_cannot_take_is_refused(bandwatch, tmp_path, options, cause):
    status, _, errors = bandwatch(f"simulate band {options}")
    assert status != 0 and cause in errors
    assert not list(tmp_path.iterdir())


def test_the_help_names_every_family(bandwatch):
    text = bandwatch("simulate --help")[1]
    assert all(family in text for family in FAMILIES)
