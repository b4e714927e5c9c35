import pytest

from gui.state import preferences
from gui.state.preferences import Preferences
from monitor.schema.options import SourceOptions


@pytest.mark.parametrize("damaged", ["", "[1]", '{"version": 1, "colour_map": "jet"}', '{"version": 1, "span_s": 0}'])
def test_a_damaged_file_gives_the_defaults(tmp_path, damaged):
    (tmp_path / "gui.json").write_text(damaged)
    assert preferences.load(tmp_path / "gui.json") == Preferences()


def test_a_newer_versions_file_is_left_alone(tmp_path):
    path, newer = tmp_path / "gui.json", '{"version": 2, "sound": true}'
    path.write_text(newer)
    assert not preferences.load(path).sound
    preferences.save(Preferences(), path)
    assert path.read_text() == newer


def test_recent_sources_are_few_and_never_switch_a_bias_tee_on():
    remembered = Preferences()
    for number in (*range(20), 15):
        remembered.remember(f"soapy:serial={number}", SourceOptions(gain=20.0, bias_tee=True))
    assert [recent.source[13:] for recent in remembered.recent] == ["15", "19", "18", "17", "16", "14", "13", "12"]
    assert remembered.recent[0].options == SourceOptions(gain=20.0)
