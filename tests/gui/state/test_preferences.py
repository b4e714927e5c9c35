import pytest

from gui.state import preferences
from gui.state.preferences import Bookmark, Preferences
from monitor.core.errors import InputError
from monitor.schema.options import SourceOptions


@pytest.mark.parametrize("damaged", ["", "[1]", '{"version": 1, "colour_map": "jet"}', '{"version": 1, "span_s": 0}'])
def test_a_damaged_file_gives_the_defaults_and_is_kept(tmp_path, damaged):
    (tmp_path / "gui.json").write_text(damaged)
    assert preferences.load(tmp_path / "gui.json") == Preferences()
    preferences.save(Preferences(), tmp_path / "gui.json")
    assert (tmp_path / "gui.json.damaged").read_text() == damaged


def test_a_newer_versions_file_is_left_alone(tmp_path):
    path, newer = tmp_path / "gui.json", '{"version": 3, "sound": true}'
    path.write_text(newer)
    assert not preferences.load(path).sound
    preferences.save(Preferences(), path)
    with pytest.raises(InputError, match="newer"):
        preferences.change_bookmarks(Preferences(), path, lambda old: [Bookmark(1e6)])
    assert path.read_text() == newer


def test_two_windows_keep_each_others_bookmarks_in_a_file_of_version_1(tmp_path):
    path, pager, beacon = tmp_path / "gui.json", Bookmark(466.075e6, "pager"), Bookmark(432.4e6, "beacon")
    path.write_text('{"version": 1, "sound": true}')
    one, other = preferences.load(path), preferences.load(path)
    preferences.change_bookmarks(one, path, lambda old: [*old, pager])
    assert preferences.load(path).bookmarks == [pager]
    preferences.change_bookmarks(other, path, lambda old: [*old, beacon])
    preferences.save(one, path)
    assert preferences.load(path) == Preferences(sound=True, bookmarks=[beacon, pager])


def test_recent_sources_are_few_and_never_switch_a_bias_tee_on():
    remembered = Preferences()
    for number in (*range(20), 15):
        remembered.remember(f"soapy:serial={number}", SourceOptions(gain=20.0, bias_tee=True))
    assert [recent.source[13:] for recent in remembered.recent] == ["15", "19", "18", "17", "16", "14", "13", "12"]
    assert remembered.recent[0].options == SourceOptions(gain=20.0)
