"""The scores of attacks and of ordinary bands, on alerts written out one by one."""

import numpy as np
import pytest

from models.simulation.attacks import HELD_S
from models.simulation.ordinary import BANDS
from monitor.core.errors import InputError
from monitor.lab.evaluation import harm, harm_scores
from monitor.lab.evaluation.harm_scores import Heard, Score, Scored
from monitor.schema.messages import Alert


def alert(stream_s, kind="jamming", state="raised"):
    envelope = {"sensor": "test", "run": "test", "seq": 0, "stream_s": stream_s, "time": None}
    return Alert(**envelope, id=1, kind=kind, state=state, emission=None, message="Text.")


CASES = {
    "nothing": ([], Score(0, 0, None), False),
    "in time": ([alert(3.5), alert(4, state="cleared")], Score(0, 1, 0.5), True),
    "while rising": ([alert(2.5)], Score(0, 1, -0.5), True),
    "at the deadline": ([alert(5)], Score(0, 1, 2), True),
    "late": ([alert(5.25)], Score(0, 1, 2.25), False),
    "twice": ([alert(3.5), alert(4)], Score(0, 2, 0.5), True),
    "also before": ([alert(1), alert(3.5)], Score(1, 1, 0.5), False),
    "other kinds": ([alert(3.5, "unknown"), alert(3.5, "floor-rise")], Score(0, 0, None), False),
}


@pytest.mark.parametrize(("messages", "expected", "is_detected"), CASES.values(), ids=CASES)
def test_an_attack_is_detected_by_a_timely_alert_with_none_before(messages, expected, is_detected):
    score = harm_scores.score(messages, onset_s=2, level_s=3)
    assert (score, score.is_detected) == (expected, is_detected)


def test_the_summary_takes_only_its_own_jsr_and_cells_name_their_failures():
    scores = ((6, Score(0, 3, 0.5)), (6, Score(1, 1, 0.1)), (20, Score(0, 1, 0.1)))
    trials = [Scored("steady-fm", "tone", jsr_db, index, score) for index, (jsr_db, score) in enumerate(scores)]
    results = harm_scores.summarise_attacks(trials)
    total = {"trials": 2, "detected": 0.5, "alerted_early": 1, "alerts_per_attack": 3, "median_delay_s": 0.5}
    assert results["summary"] == {"jsr_db": 6, **total, "by_victim": {"steady-fm": total}, "by_jammer": {"tone": total}}
    assert results["cells"]["steady-fm/tone/6"] == total | {"failed": [1]}
    assert results["by_jsr_db"]["20"]["detected"] == 1


def test_false_alerts_are_listed_with_their_scene():
    alerts = harm_scores.false_alerts([alert(1), alert(2, state="cleared"), alert(3, "unknown"), alert(4, "overload")])
    results = harm_scores.summarise_ordinary([Heard("voice", 0, 30, []), Heard("lora", 2, 60, alerts)])
    assert (results["seconds"], results["jamming_alerts"], results["unknown_alerts"]) == (90, 1, 1)
    assert results["alerts"][1] == {"scene": "lora", "index": 2, "stream_s": 3, "kind": "unknown", "message": "Text."}
    assert results["by_band"]["voice"]["jamming_alerts"] == 0


def test_the_scenes_make_an_hour_and_attacks_outlast_the_deadline():
    assert len(BANDS) * sum(harm.DURATIONS_S) == 3600 == 10 * len(BANDS) * sum(harm.DURATIONS_S[: harm.QUICK.scenes])
    assert HELD_S > harm_scores.DEADLINE_S


def test_a_trial_is_fixed_by_its_name_index_and_seed():
    first = harm.attack_scene("packet-fsk/tone/6", 1)
    np.testing.assert_array_equal(first.scene.samples(), harm.attack_scene("packet-fsk/tone/6.0", 1).scene.samples())
    others = [("packet-fsk/tone/6", 2, 0), ("packet-fsk/tone/6", 1, 1), ("packet-fsk/tone/3", 1, 0)]
    assert all(harm.attack_scene(*other).onset_s != first.onset_s for other in others)
    with pytest.raises(InputError, match="VICTIM/JAMMER/JSR"):
        harm.attack_scene("packet-fsk", 0)


def test_the_engine_hears_a_scene_to_its_end_without_a_gap(recognisers):
    scene = harm.attack_scene("steady-psk/tone/6", 0).scene
    *_, last = harm.play(scene, recognisers)
    assert last.gaps == 0 and last.stream_s == pytest.approx(scene.duration_s, abs=1e-4)
