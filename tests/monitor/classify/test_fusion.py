"""From predictions to labels, with made-up predictions."""

import numpy as np

from models.core.labels import JAMMERS, WAVEFORMS
from models.dsp.cutout import CutOut
from models.recognition.prediction import Prediction, Predictions
from monitor.classify.fusion import LabelFusion

CUT = CutOut(np.ones(4096, np.complex64), 1.0, 0, False, 20.0)


def says(novelty, label="fsk", crowding=0.0):
    waveform = Prediction(WAVEFORMS, np.array([each == label for each in WAVEFORMS], float), novelty, 0.0)
    return Predictions(waveform, Prediction(JAMMERS, np.full(9, 1 / 9), 1.0, 0.0), np.zeros(1), crowding)


def fused(*snapshots):
    """Each is the predictions for a snapshot, and then for any halves."""
    fusion = LabelFusion(0.99)
    for whole, *halves in snapshots:
        fusion.add(whole, CUT, halves)
    return fusion.waveform.label, fusion.is_rejected


def test_one_rejection_gives_the_label_and_two_in_a_row_the_alert():
    assert fused([says(0.999)]) == ("unknown", False)
    assert fused([says(0.999)], [says(0.999)]) == ("unknown", True)
    assert fused([says(0.999), says(0.995), says(0.98)]) == ("unknown", True)


def test_a_run_of_rejections_outlasts_a_marginal_snapshot_but_not_a_familiar_one():
    assert fused([says(0.9999)], [says(0.98)], [says(0.9999)]) == ("unknown", True)
    assert fused([says(0.9999)], [says(0.9)], [says(0.9999)]) == ("unknown", False)


def test_one_marginal_snapshot_does_not_outweigh_sure_ones():
    assert fused([says(0.5)], [says(0.6)], [says(0.995)]) == ("fsk", False)


def test_halves_that_are_known_and_agree_stand_for_the_whole():
    assert fused([says(0.999, "lfm"), says(0.5), says(0.7)]) == ("fsk", False)
    assert fused([says(0.999, "lfm"), says(0.5), says(0.7, "sc")]) == ("unknown", False)


def test_a_crowd_has_the_label_of_its_strongest_member():
    assert fused([says(0.999, crowding=0.9)], [says(0.999, crowding=0.9)]) == ("fsk", False)


def test_one_typical_packet_of_a_data_link_settles_its_train():
    def is_plain(predictions, is_train=True):
        fusion = LabelFusion(0.99, is_train=is_train)
        fusion.add(predictions, CUT)
        return fusion.is_plain

    assert is_plain(says(0.3))
    assert not is_plain(says(0.3), is_train=False)
    assert not any(map(is_plain, (says(0.9), says(0.3, "ook"), says(0.3, crowding=0.9))))
